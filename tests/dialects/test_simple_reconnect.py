"""The simple dialect on the events route."""

import pytest
from langchain_core.messages import AIMessage

from agui_langgraph import Limits, create_app
from agui_langgraph.testing import ScriptedModel, call
from tests.dialects.flat import asking, events_of, read_all, read_until, run, said
from tests.dialects.graphs import Pause, agent, redacting, team
from tests.dialects.use_chat import RESUMABLE
from tests.graphs import add, chain, speaker
from tests.support import http_client, of_type, open_stream

IDS = {"threadId": "t", "runId": "r"}
EVENTS = "threads/t/runs/r/events?dialect=simple"
FRAMINGS = ["text/event-stream", "application/x-ndjson"]


@pytest.mark.parametrize("accept", FRAMINGS)
@pytest.mark.parametrize("build", [team, lambda: redacting(ScriptedModel(["It is hunter2"]))])
async def test_every_cursor_gives_the_exact_tail(serve, accept, build):
    url = await serve(create_app(build()))
    events = await run(url, asking("Go", **IDS), {"accept": accept})
    for seen in range(1, len(events)):
        assert (
            await read_all(url + EVENTS, None, {"accept": accept, "last-event-id": str(seen)})
            == events[seen:]
        )
    async with http_client() as http:
        assert (await http.get(url + EVENTS, headers={"last-event-id": str(len(events))})).status_code == 204

    async with open_stream(url + EVENTS, None, {"accept": accept}) as stream:
        await stream.finish()
    assert stream.response.headers["content-type"].startswith(accept)
    assert [frame.id for frame in stream.frames] == [event["seq"] for event in events]
    assert stream.body.count('"seq"') == len(events)


@pytest.mark.parametrize("trimmed", [False, True])
async def test_a_dropped_reader_catches_up_in_the_middle_of_a_message(serve, trimmed):
    pause, words = Pause(), "word " * 80 + "last"
    model = ScriptedModel([call("add", {"a": 1, "b": 2}), [AIMessage(words), 60.0]], delay=0.001)
    talked = ScriptedModel(["First"])

    async def work(state):
        await pause.wait(state)
        return await agent(model, add).ainvoke(state)

    limits = Limits(log_bytes=5000) if trimmed else Limits()
    url = await serve(create_app(chain(speaker(talked), work), limits=limits))
    async with open_stream(f"{url}simple", asking("Go", **IDS), RESUMABLE) as stream:
        before = await read_until(stream, "First")
    pause.go.set()
    async with open_stream(url + EVENTS) as stream:
        await read_until(stream, "last")
    async with open_stream(url + EVENTS, None, {"last-event-id": str(before[-1]["seq"])}) as stream:
        async with http_client() as http:
            await http.post(f"{url}threads/t/runs/r/cancel")
        await stream.finish()
    after = events_of(stream)

    assert [event["seq"] for event in before + after] == list(range(1, len(before + after) + 1))
    assert after[0].get("redraw", False) is trimmed
    shown = after if trimmed else before + after
    assert [text for _, text in said(shown)] == ["First", words]
    assert [event["result"] for event in of_type(shown, "tool-result")] == ["3"]
    assert after[-1]["outcome"] == "cancelled"


@pytest.mark.parametrize("name", ["ai-sdk", "flat"])
async def test_the_events_route_names_its_dialects(serve, name):
    url = await serve(create_app(team()))
    async with http_client() as http:
        response = await http.get(f"{url}threads/t/runs/r/events?dialect={name}")
    assert (response.status_code, response.json()["message"]) == (422, "dialect: must be agui or simple.")
