"""Both dialects resume on a worker other than the one that has the run."""

import pytest

from agui_langgraph import GraphAdapter, RedisStore
from agui_langgraph.testing import ScriptedModel
from tests.dialects.flat import asking, events_of, read_all, read_until, said
from tests.dialects.graphs import Pause
from tests.dialects.use_chat import RESUMABLE
from tests.graphs import chain, speaker
from tests.support import open_stream
from tests.support.services import RedisServer


@pytest.fixture
async def workers(teardown, serve):
    redis, pause = await teardown.enter_async_context(RedisServer()), Pause()

    async def rest(state):
        await pause.wait(state)
        return {"messages": [("ai", "The rest")]}

    graph = chain(speaker(ScriptedModel(["First part"])), rest)
    adapters = [GraphAdapter(graph, store=RedisStore(redis.url)) for _ in range(2)]
    return pause, *[await serve(adapter.app()) for adapter in adapters], adapters[1]


async def test_use_chat(workers, use_chat):
    pause, here, there, _ = workers
    first = await use_chat(here, headers=RESUMABLE)
    sending = await first.until(first.send("Go"), "First")
    await first.call("stop")
    await sending
    second = await use_chat(there, id=first.id, messages=first.messages)
    resuming = await second.until(second.call("resumeStream"), lambda: second.status == "streaming")
    pause.go.set()
    await resuming
    assert second.transcript == [("user", "Go"), ("assistant", "First part|The rest")]


async def test_simple(workers):
    pause, here, there, _ = workers
    async with open_stream(f"{here}simple", asking("Go", threadId="t", runId="r"), RESUMABLE) as stream:
        before = await read_until(stream, "First")
    pause.go.set()
    cursor = {"last-event-id": str(before[-1]["seq"])}
    events = before + await read_all(f"{there}threads/t/runs/r/events?dialect=simple", None, cursor)
    assert [text for _, text in said(events)] == ["First part", "The rest"]
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))


async def test_a_worker_that_shuts_down_leaves_its_reader_where_it_was(workers):
    _, here, there, leaving = workers
    async with open_stream(f"{here}simple", asking("Go", threadId="t", runId="r"), RESUMABLE) as own:
        seen = (await read_until(own, "part"))[-1]["seq"]
        url = f"{there}threads/t/runs/r/events?dialect=simple"
        async with open_stream(url, None, {"last-event-id": str(seen)}) as stream:
            await leaving.aclose()
            await stream.finish()
    assert [(event["type"], event["seq"]) for event in events_of(stream)] == [("error", seen)]
