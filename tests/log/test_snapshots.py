"""A snapshot taken after any event leads the stock client to the same end as the whole run does."""

import asyncio
import json
from copy import deepcopy

import pytest
from starlette.responses import Response

from agui_langgraph import Limits
from agui_langgraph.log.catch_up import where_to_start
from agui_langgraph.log.entries import RunInfo
from agui_langgraph.log.run_log import RunLog
from agui_langgraph.protocol.jsonable import encode
from agui_langgraph.protocol.transcript import Transcript
from tests.graphs import chain, speaker
from tests.support import VERSIONS, assert_legal, open_stream, run_input
from tests.support.load_graphs import Firehose, charting, team
from tests.support.streams import RESUMABLE, follow, run_url, said


def through_snapshot(request, events, seq):
    """What the events route answers once all up to `seq` is trimmed, and the messages at that point."""
    log = RunLog(RunInfo("key", request["threadId"], request["runId"], protocol_version="1.0"), Limits())
    view = Transcript(deepcopy(request["messages"]))
    for event in deepcopy(events[:seq]):
        view.apply(event)
    log.begin(view)
    log.entries.skip_to(seq)
    log.rebase()
    log.floor = seq
    snapshot = [{**event, "timestamp": 1} for event in where_to_start(log, 0).snapshot]
    return snapshot + events[seq:], view.messages()


def in_order(messages, version):
    """1.0.2 puts a live result ahead of its call's components, and leaves one in a snapshot behind them."""
    return sorted(messages, key=lambda message: version == "1.0.2" and message["role"] == "tool")


@pytest.mark.parametrize("version", ["latest", "1.0.2"])
@pytest.mark.parametrize("holds", ["nothing", "an earlier part"])
async def test_a_snapshot_after_any_event(memory_workers, serve, connect, version, holds):
    url, _ = await memory_workers(team(), shared_state=["notes"])
    whole = await (await connect(url, version=version)).run("Go")
    assert {"SUBAGENT_STARTED", "ACTIVITY_DELTA", "STATE_DELTA", "REASONING_START"} <= {
        event["type"] for event in whole.events
    }

    async def play(scope, receive, send):
        body = b"".join(b"data: %b\n\n" % encode(event) for event in events)
        await Response(body, media_type="text/event-stream")(scope, receive, send)

    client = await connect(await serve(play, lifespan="off"), version=version)
    for seq in range(1, len(whole.events)):
        events, _ = through_snapshot(whole.request, whole.events, seq)
        earlier = through_snapshot(whole.request, whole.events, max(seq - 7, 1))[1]
        client.messages, client.state = ([] if holds == "nothing" else earlier), {}
        turn = await client.run(check=False)
        assert (turn.error, turn.warnings) == (None, []), seq
        assert in_order(turn.messages, version) == in_order(whole.messages, version), seq
        assert turn.state == whole.state, seq
        if (version, holds) == ("latest", "nothing"):
            assert_legal(events)


@pytest.mark.parametrize("version", VERSIONS)
async def test_the_stock_client_joins_a_trimmed_run(workers, serve, connect, model, version):
    here, there = await workers(chain(charting(150), speaker(model)), limits={"log_bytes": 6000})
    body = run_input(protocol_version=None if version == "0.0.59" else "1.0")
    async with open_stream(here, body, RESUMABLE) as stream:
        for number in range(40):
            model.say(f"{number} ")
            await stream.until(f"{number} ")

    async def post_as_get(scope, receive, send):
        """The stock client only ever posts."""
        async with follow(there, body) as source:
            model.end("end")
            await source.finish()
        await Response(source.body, media_type="text/event-stream")(scope, receive, send)

    client = await connect(
        await serve(post_as_get, lifespan="off"), version=version, thread_id=body["threadId"]
    )
    turn = await client.run(run_id=body["runId"])
    assert turn.events[0]["metadata"] == {"snapshot": True}
    text = "".join(f"{number} " for number in range(40)) + "end"
    assert turn.transcript == [
        ("user", "Hello"),
        ("activity", {"rows": list(range(150))}),
        ("assistant", text),
    ]
    assert len(said(turn.events)) < len(text), "the snapshot had part of the text"


async def test_a_live_run_too_large_to_keep_a_snapshot_of_makes_one(worker):
    hose, pause = Firehose(50), asyncio.Event()
    url = await worker(chain(speaker(hose), charting(0, pause)), log_bytes=20_000)
    body = run_input()
    async with open_stream(url, body) as first:
        await first.until("ACTIVITY_SNAPSHOT")
        async with open_stream(run_url(url, body)) as late:
            pause.set()
            events = await late.finish()
    assert_legal(events)
    snapshot = [event for event in events if event["type"] == "MESSAGES_SNAPSHOT"][1]
    assert len(snapshot["messages"][1]["content"]) == len(hose.text)


async def test_a_long_threads_opening_is_measured_from_the_last_one_and_reads_as_any_snapshot():
    def opened(messages, earlier=None, **limits):
        log = RunLog(RunInfo("key", "t", "r"), Limits(**limits))
        if earlier:
            log.comes_after(earlier)
        log.begin(Transcript(messages, {"count": 1}))
        return log

    messages = [{"id": str(number), "role": "user", "content": "x" * 5000} for number in range(120)]
    earlier, edited = opened(messages[:100]), [*messages[:60], *messages[110:]]
    for later in (messages, edited):
        base = opened(later, earlier).base
        assert (
            base.view() == json.loads(base.json()) == {"messages": later, "state": {"count": 1}, "begun": []}
        )
        assert len(base.json()) < base.size < 1.1 * len(base.json())
    assert opened(messages, earlier, log_bytes=500_000).base is None
