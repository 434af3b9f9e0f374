"""The other tests lean on these checks, so show that each can fail."""

import asyncio
import json

import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse, StreamingResponse
from starlette.routing import Route

from tests.support import VERSIONS, assert_legal, need, parse_frames, post, run_input


def event(kind, **fields):
    return {"type": kind, "timestamp": 1, **fields}


STARTED = event("RUN_STARTED", threadId="t", runId="r")
FINISHED = event("RUN_FINISHED", threadId="t", runId="r", outcome={"type": "success"})
OPEN = event("TEXT_MESSAGE_START", messageId="m", role="assistant", name="a", metadata={"agentId": "a"})
DELTA = event("TEXT_MESSAGE_CONTENT", messageId="m", delta="Hi")
CLOSE = event("TEXT_MESSAGE_END", messageId="m")
ENTER = event("SUBAGENT_STARTED", subagentRunId="s", name="a")
LEAVE = event("SUBAGENT_FINISHED", subagentRunId="s")
NESTED = {**OPEN, "subagentRunId": "s"}
GOOD = [STARTED, ENTER, *({**each, "subagentRunId": "s"} for each in (OPEN, DELTA, CLOSE)), LEAVE, FINISHED]


@pytest.mark.parametrize(
    ("middle", "complaint"),
    [
        ([FINISHED], "more than one run"),
        ([OPEN], "left open"),
        ([ENTER], "subagents left open"),
        ([DELTA], "not open"),
        ([OPEN, OPEN], "already open"),
        ([OPEN, CLOSE, OPEN, CLOSE], "id used twice"),
        ([OPEN, {**DELTA, "delta": ""}, CLOSE], "empty delta"),
        ([NESTED, CLOSE], "subagent is not open"),
        ([ENTER, NESTED, LEAVE, CLOSE], "items open"),
        ([ENTER, NESTED, DELTA], "not in the subagent that opened it"),
        ([{**OPEN, "metadata": {}}, CLOSE], "no agentId"),
        ([{**OPEN, "timestamp": 1.0}, CLOSE], "integer timestamp"),
        ([{**OPEN, "agentId": "a"}, CLOSE], "Extra inputs"),
        ([OPEN, {**CLOSE, "metadata": None}], "null field"),
        (
            [
                event("STATE_SNAPSHOT", snapshot={}),
                event("STATE_DELTA", delta=[{"op": "remove", "path": "/a"}]),
            ],
            "AGUI302",
        ),
    ],
)
def test_an_illegal_stream_is_caught(middle, complaint):
    with pytest.raises((AssertionError, ValueError), match=complaint):
        assert_legal([STARTED, *middle, FINISHED])


def replaying(events, then_hang=False):
    async def frames():
        for number, each in enumerate(events, 1):
            yield f": beat\n\nid: {number}\ndata: {json.dumps(each)}\n\n"
        if then_hang:
            await asyncio.Event().wait()

    async def endpoint(request):
        return StreamingResponse(frames(), media_type="text/event-stream")

    return Starlette(routes=[Route("/", endpoint, methods=["POST"])])


@pytest.mark.parametrize("version", VERSIONS)
async def test_each_client_reports_a_turn(serve, connect, version):
    url = await serve(replaying(GOOD))
    turn = await (await connect(url, version=version)).run("Hello")
    assert turn.said == [("a", "Hi")]
    assert turn.transcript == [("user", "Hello"), ("assistant", "Hi")]
    assert turn.events == await post(url, run_input()) == GOOD


@pytest.mark.parametrize("version", VERSIONS)
async def test_each_client_can_abort(serve, connect, version):
    client = await connect(await serve(replaying([STARTED, OPEN, DELTA], then_hang=True)), version=version)
    assert (await client.run("Hello", abort_after="Hi")).said == [("a", "Hi")]


async def test_a_client_warning_fails_the_turn(serve, connect):
    client = await connect(await serve(replaying([{**STARTED, "stray": 1}, FINISHED])))
    with pytest.raises(AssertionError, match="stray"):
        await client.run("Hello")


async def test_a_refusal_keeps_its_status_and_body(serve, connect):
    client = await connect(await serve(JSONResponse({"code": "busy"}, 409), lifespan="off"))
    error = (await client.run("Hello", check=False)).error
    assert (error["status"], error["body"]) == (409, {"code": "busy"})


def test_frames_keep_their_ids():
    sse = parse_frames(':\n\nid: 7\ndata: {"a": 1}\n\nid: 8\ndata: {"a"')
    assert sse == parse_frames(' {"a": 1, "seq": 7}\n{"a"', "application/x-ndjson") == [(7, {"a": 1})]


@pytest.mark.parametrize(("ci", "outcome"), [("", pytest.skip), ("1", pytest.fail)])
def test_a_missing_program_skips_except_under_ci(monkeypatch, ci, outcome):
    monkeypatch.setenv("CI", ci)
    with pytest.raises(outcome.Exception, match="no-such-program is not installed"):
        need("no-such-program")
