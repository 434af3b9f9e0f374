"""A small version of benchmarks/rolling_restart.py."""

import pytest

from tests.support.rolling_restart import rolling_restart


@pytest.mark.timeout(240)
async def test_a_rolling_restart_shows_no_error_and_repeats_no_tool():
    outcome = await rolling_restart(8, drain_time=0)
    outcome.check()
    assert outcome.runs_cut
