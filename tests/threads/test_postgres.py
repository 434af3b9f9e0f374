"""The flows in which the adapter writes to the checkpointer itself, on the one that production uses."""

import pytest
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver

from tests.support.services import postgres
from tests.threads import test_history, test_interrupts, test_recovery


@pytest.fixture
async def open_saver(teardown):
    database = await teardown.enter_async_context(postgres())
    async with AsyncPostgresSaver.from_conn_string(database) as saver:
        await saver.setup()
    return lambda: AsyncPostgresSaver.from_conn_string(database)


async def test_forking_the_first_turn(site):
    await test_history.test_forks(site, 0, "edit")


async def test_changing_state_while_paused(site):
    await test_interrupts.test_a_node_that_asks_several_times_while_the_user_edits_state(site)


async def test_the_record(site):
    await test_recovery.test_the_record_stays_out_of_the_graphs_way(site)
