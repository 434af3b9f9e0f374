"""The log's packed storage, against a plain list."""

import math
from itertools import accumulate

from hypothesis import given
from hypothesis import strategies as st

from agui_langgraph.log.entries import PackedEntries

additions = st.binary(min_size=1, max_size=20)
discards = st.integers(0, 5)


@given(st.lists(additions | discards, max_size=30), st.sampled_from([1, 25, math.inf]))
def test_any_tail_reads_back_as_it_was_written(steps, about_bytes):
    packed, written, discarded = PackedEntries(), [], 0
    for step in steps:
        if isinstance(step, bytes):
            packed.add(f"TYPE_{len(written)}", step)
            written.append(step)
        else:
            discarded = min(discarded + step, len(written))
            packed.discard(discarded)
        ends = list(accumulate(map(len, written)))
        entries = [(n + 1, f"TYPE_{n}", json, ends[n]) for n, json in enumerate(written)]
        assert packed.discarded == discarded
        for after in range(discarded, len(written) + 1):
            wanted = [entry for entry in entries[after:] if entry[3] < ends[after] + about_bytes]
            assert packed.after(after, about_bytes) == wanted
            assert packed.offset_at(after) == [0, *ends][after]
