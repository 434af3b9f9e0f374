import asyncio
import json
import math
import time
from contextlib import aclosing

import pytest

from agui_langgraph import GraphAdapter, Limits, create_app
from agui_langgraph.log.entries import RunInfo
from agui_langgraph.log.reader import ReaderDroppedError
from agui_langgraph.log.run_log import RunLog
from agui_langgraph.log.store import MemoryStore
from agui_langgraph.protocol.transcript import Transcript
from agui_langgraph.testing import ScriptedModel
from tests.graphs import chat
from tests.support import assert_legal, eventually, of_type, open_stream, post, run_input
from tests.support.load_graphs import Firehose
from tests.support.streams import RESUMABLE, frames_after, message, said, slow_client

MB = 1024 * 1024


@pytest.mark.parametrize("sync", [False, True])
async def test_a_reader_that_stops_pauses_the_model(worker, sync):
    hose, ended = Firehose(3000), []
    url = await worker(hose.graph(sync), on_run_end=ended.append)
    # With an intent, so that no closing snapshot repeats the whole answer in one event.
    async with slow_client(url, message("Hello")) as client:
        # The kernel's buffers take up to 4 MB, which is 1,000 tokens.
        assert await hose.paused() < 2000
        events = await client.finish()
    is_whole = said(events) == hose.text
    assert is_whole
    assert events[-1]["outcome"] == {"type": "success"}
    assert MB // 2 < (await eventually(lambda: ended))[0].backlog_peak < 2 * MB


@pytest.mark.parametrize("sync", [False, True])
async def test_a_stalled_reader_is_dropped_which_cancels_its_run(worker, sync):
    hose, ended = Firehose(3000), []
    url = await worker(hose.graph(sync), on_run_end=ended.append, reader_stall=4, idle_time=2.5)
    async with slow_client(url, run_input()) as client:
        await eventually(lambda: ended)
        assert not of_type(await client.finish(), "RUN_FINISHED", "RUN_ERROR")
    assert ended[0].outcome == "cancelled", "waiting for a reader is not idling"
    assert hose.made < 2000


async def test_a_resumable_run_goes_on_without_its_stalled_reader(worker):
    hose, ended, body = Firehose(2000), [], run_input()
    url = await worker(hose.graph(), on_run_end=ended.append, reader_stall=0.5, log_bytes=32 * MB)
    async with slow_client(url, body, RESUMABLE) as client:
        await eventually(lambda: ended)
        before = await client.finish()
    after = [frame.event for frame in await frames_after(url, body, len(before))]
    is_whole = said(before + after) == hose.text
    assert after
    assert is_whole


async def test_a_slow_reader_of_one_large_event_is_kept(serve):
    app = create_app(Firehose(1, size=3 * MB).graph(), limits=Limits(reader_stall=3))

    async def over_a_slow_link(scope, receive, send):
        async def slow_send(part):
            await asyncio.sleep(len(part.get("body", b"")) / (0.7 * MB))
            await send(part)

        await app(scope, receive, slow_send)

    events = await post(await serve(over_a_slow_link), message("Hello"))
    assert events[-1]["outcome"] == {"type": "success"}


async def test_small_tokens_pause_the_model_too():
    hose = Firehose(30_000, size=4)
    async with aclosing(GraphAdapter(hose.graph()).stream(run_input())) as events:
        await anext(events)
        assert await hose.paused() < 12_000


async def test_a_paused_consumer_of_stream_is_dropped_only_if_it_holds_the_run_up():
    limits = Limits(reader_stall=0.1)

    async def read_with_a_pause(hose):
        events = GraphAdapter(hose.graph(), limits=limits).stream(run_input())
        await anext(events)
        await hose.paused()
        await asyncio.sleep(5 * limits.reader_stall)
        return [event async for event in events]

    assert (await read_with_a_pause(Firehose(3)))[-1].type == "RUN_FINISHED"
    with pytest.raises(ReaderDroppedError):
        await read_with_a_pause(Firehose(10, size=MB))


async def test_a_model_in_a_thread_does_not_race_ahead_of_a_busy_loop():
    hose = Firehose(20_000, size=10)
    async with aclosing(GraphAdapter(hose.graph(sync=True)).stream(run_input())) as events:
        while (await anext(events)).type != "TEXT_MESSAGE_CONTENT":
            pass
        before, began = hose.made, time.monotonic()
        time.sleep(0.5)
        assert hose.made - before < 200 + 500 * (time.monotonic() - began)


def delta(message_id, text, kind="TEXT_MESSAGE_CONTENT"):
    return {"type": kind, "messageId": message_id, "delta": text}


async def test_deltas_that_pile_up_are_joined_but_pass_no_other_event():
    log = RunLog(RunInfo("key", "t", "r"), Limits())
    reader, marker = log.read(), {"type": "CUSTOM", "name": "marker", "value": 1}
    thought = delta("c", "4", "REASONING_MESSAGE_CONTENT")
    for event in (delta("a", "1"), delta("b", "x"), delta("a", "2"), marker, delta("a", "3"), thought):
        log.append(event)
    batch = reader.take()
    reader.close()
    assert [(entry.seq, json.loads(entry.json).get("delta")) for entry in batch] == list(
        enumerate(["12", "x", None, "3", "4"], start=1)
    )


async def test_a_delta_that_a_reader_waits_for_is_not_held():
    log = RunLog(RunInfo("key", "t", "r"), Limits())
    reader = log.read()
    waiting = reader.more()
    for text in "123":
        log.append(delta("a", text))
    assert waiting.done()
    assert [json.loads(entry.json)["delta"] for entry in reader.take()] == ["1", "23"]
    reader.close()


async def test_the_window_never_holds_a_first_token(worker, model):
    url = await worker(model.graph(), join_window=600)
    async with open_stream(url, run_input()) as stream:
        model.say("first ", "second ")
        await stream.until("first")
        model.end("third")
        events = await stream.finish()
    assert [event["delta"] for event in of_type(events, "TEXT_MESSAGE_CONTENT")] == ["first ", "second third"]


async def test_the_window_closes_by_itself(worker, model):
    url = await worker(model.graph(), join_window=0.05, heartbeat=600)
    async with open_stream(url, run_input()) as stream:
        model.say("first ", "second")
        assert said(await stream.until("second")) == "first second"


async def test_a_window_joins_a_steady_stream(worker):
    text = " ".join(["word"] * 200)
    events = await post(await worker(chat(ScriptedModel([text], delay=0.001)), join_window=0.1), run_input())
    assert_legal(events)
    assert said(events) == text
    assert 2 < len(of_type(events, "TEXT_MESSAGE_CONTENT")) < 100


async def test_active_logs_shrink_to_share_the_total():
    store = MemoryStore()
    limits = Limits(total_log_bytes=200_000)
    store.open(limits)
    logs = [RunLog(RunInfo(f"thread {number}", "t", "r"), limits) for number in range(20)]
    for log in logs:
        await store.claim(log)
        log.begin(Transcript())
        log.read().close()
        for _ in range(200):
            log.append({"type": "CUSTOM", "name": "filler", "value": "x" * 500})
        held = sum(
            len(entry.json) for each in logs for entry in each.entries_after(each.entries.discarded, math.inf)
        )
        assert 20_000 < held <= 100_000
