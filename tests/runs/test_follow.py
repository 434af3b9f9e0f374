"""Following a thread, and runs that the server starts. With Redis, `here` and `there` are two workers."""

import asyncio
from contextlib import aclosing

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from agui_langgraph import Caller, RequestError
from agui_langgraph.testing import ScriptedModel
from tests.graphs import chain, chat
from tests.support import assert_legal, eventually, of_type, open_stream, post, run_input
from tests.support.load_graphs import Firehose, charting
from tests.support.streams import (
    RESUMABLE,
    ask,
    cancel,
    failure,
    follow,
    follow_thread,
    frames_after,
    message,
    refusal,
    said,
    shown,
    slow_client,
    until_idle,
    until_runs,
)


def echo():
    return chat(ScriptedModel(lambda messages: f"re {messages[-1].text}"), checkpointer=InMemorySaver())


async def test_a_follower_gets_each_whole_run_with_its_question_whichever_worker_has_it(workers):
    here, there = await workers(echo())
    await post(here, message("before"))
    bodies = [message(text) for text in ("one", "two", "three")]
    async with follow_thread(there) as stream:
        await post(here, message("elsewhere", thread_id="another"))
        for url, body in zip((here, there, here), bodies, strict=True):
            await post(url, body)
        runs = await until_runs(stream, 3)
    assert [run[0]["runId"] for run in runs] == [body["runId"] for body in bodies]
    for run in runs:
        assert_legal(run)
    assert [said(run) for run in runs] == ["re one", "re two", "re three"]
    assert shown(runs[0]) == ["before", "re before", "one", "re one"]


async def test_a_run_in_progress_comes_first_from_its_start_and_then_live(workers, model):
    here, there = await workers(model.graph())
    model.say("one ")
    async with open_stream(here, message("Hi")) as own:
        await own.until("one")
        async with follow_thread(there) as stream:
            await stream.until("one")
            model.end("two")
            (run,) = await until_runs(stream, 1)
    assert_legal(run)
    assert shown(run) == ["Hi", "one two"]


async def test_a_refused_request_shows_nothing_and_a_failed_run_does_not_end_the_stream(workers):
    here, there = await workers(chat(ScriptedModel([ValueError(), "Fine"]), checkpointer=InMemorySaver()))
    async with follow_thread(there) as stream:
        bad = run_input(thread_id="t", resume=[{"interruptId": "none", "status": "resolved"}])
        assert (await ask(here, bad)).is_client_error
        for text in ("one", "two"):
            await post(here, message(text))
        failed, fine = await until_runs(stream, 2)
    assert failure(failed[-1]) == ("RUN_ERROR", "graph_error", False)
    assert said(fine) == "Fine"


async def test_an_idle_stream_sends_heartbeats(workers):
    _, there = await workers(echo(), limits={"heartbeat": 0.05})
    async with slow_client(f"{there}threads/t/events") as client:
        await client.until(b":\n\n:\n\n:\n\n")


@pytest.mark.parametrize("headers", [{}, RESUMABLE])
async def test_a_follower_keeps_no_abandoned_run_alive(workers, model, headers):
    ended = []
    here, there = await workers(model.graph(), limits={"grace_period": 0.1}, on_run_end=ended.append)
    model.say("one")
    async with follow_thread(there) as stream:
        async with open_stream(here, message("Hi"), headers):
            await stream.until("one")
        (run,) = await until_runs(stream, 1)
    assert run[-1]["outcome"] == {"type": "cancelled"}
    assert (await eventually(lambda: ended))[0].reconnects == 0


async def test_a_follower_that_stops_reading_holds_no_run_back_and_is_cut_off(workers):
    hose = Firehose(3000)
    here, there = await workers(hose.graph(), limits={"log_bytes": 1_000_000})
    async with slow_client(f"{there}threads/t/events") as stalled:
        await stalled.until(b":\n\n")
        is_whole = said(await post(here, message("Hi"))) == hose.text
        assert is_whole
        assert not of_type(await stalled.finish(), "RUN_FINISHED")


async def test_a_late_follower_of_a_trimmed_log_gets_a_snapshot(workers):
    pause = asyncio.Event()
    here, there = await workers(chain(charting(300, pause)), limits={"log_bytes": 10_000})
    async with open_stream(here, message("Hi")) as own:
        while '"done":299' not in own.body:
            own.body += await anext(own._chunks)
        async with follow_thread(there) as stream:
            await stream.until("RUN_STARTED")
            pause.set()
            (run,) = await until_runs(stream, 1)
    assert_legal(run)
    assert {"rows": list(range(300))} in shown(run)


async def test_no_caller_can_follow_anothers_thread(workers):
    here, there = await workers(echo(), authenticate=lambda request: Caller(request.headers.get("user")))
    ann, bob = {"user": "ann"}, {"user": "bob"}
    anns_key = Caller("ann").thread_key("t")
    for headers, thread_id in ((bob, "t"), (bob, anns_key), ({}, "t"), ({}, anns_key)):
        async with follow_thread(there, thread_id, headers) as stream:
            await post(here, message("secret"), ann)
            await post(here, message("mine", thread_id=thread_id), headers)
            runs = await until_runs(stream, 1)
        assert [said(run) for run in runs] == ["re mine"]
        assert "secret" not in stream.body


async def test_a_bad_thread_id_is_refused(workers):
    _, there = await workers(echo())
    assert refusal(await ask(f"{there}threads/{'x' * 257}/events")) == (422, "invalid_id", False)


async def test_a_run_that_the_server_starts_needs_no_reader_and_is_seen_by_open_tabs(adapters, model):
    (adapter, here), (_, there) = await adapters(model.graph(), limits={"grace_period": 0})
    body = message("A webhook came")
    await adapter.start(body)
    await eventually(lambda: model.seen)
    model.say("one ")
    async with follow(here, body) as visitor:  # a reader that leaves does not cancel it
        await visitor.until("one")
    async with follow_thread(there) as stream:
        await stream.until("one")
        model.end("two")
        (run,) = await until_runs(stream, 1)
    assert (shown(run), run[-1]["outcome"]) == (["A webhook came", "one two"], {"type": "success"})


async def test_a_run_that_the_server_starts_can_be_refused_repeated_and_cancelled(adapters, model):
    (adapter, _), (other, there) = await adapters(model.graph())
    body = message("Hi")
    await adapter.start(body)
    await other.start(body)
    with pytest.raises(RequestError, match="in progress"):
        await other.start(message("Another"))
    assert await cancel(there, body)
    await until_idle(there, body)
    assert len(model.seen) == model.stopped == 1


async def test_following_without_http(adapters, model):
    (adapter, _), (other, _) = await adapters(model.graph())
    await adapter.start(message("Hi"), caller=Caller("ann"))
    kinds, text = [], ""
    async with aclosing(other.follow("t", caller=Caller("ann"))) as events:
        async for event in events:
            kinds.append(event.type)
            text += event.delta if event.type == "TEXT_MESSAGE_CONTENT" else ""
            if event.type == "RUN_STARTED":
                model.end("Hello")
            if event.type == "RUN_FINISHED":
                break
    assert (kinds[:2], text) == (["RUN_STARTED", "MESSAGES_SNAPSHOT"], "Hello")


async def test_deleting_a_thread_stops_its_runs_ends_its_followers_and_leaves_no_log(
    adapters, model, request
):
    (_, here), (_, there) = await adapters(model.graph(), on_busy="queue")
    finished, running, waiting = (message(text) for text in ("first", "second", "third"))
    model.end("a secret")
    await post(here, finished)
    model.say("another secret")
    async with (
        follow_thread(here) as near,
        follow_thread(there) as far,
        open_stream(here, running) as stream,
        open_stream(there, waiting) as queued,
    ):
        await far.until("another secret")
        assert (await ask(f"{there}threads/t", method="DELETE")).is_success
        for each in (near, far, stream, queued):
            await each.finish()
    assert len(model.seen) == 2
    assert queued.events[-1]["outcome"] == {"type": "cancelled"}
    for url in (here, there):
        assert refusal(await ask(f"{url}threads/t/events"))[:2] == (410, "thread_deleted")
        for body in (finished, running, waiting):
            assert (await ask(f"{url}threads/t/runs/{body['runId']}/events")).status_code == 410
    if here != there:
        redis = request.getfixturevalue("redis").client
        await asyncio.sleep(0.1)  # for any write that was on its way
        assert not [key for key in redis.keys("*:log:*") if "secret" in str(redis.xrange(key))]
    # The id may be used again, and a repeat of the first request does not get the deleted answer.
    model.end("anew")
    assert said(await post(here, finished)) == "anew"
    assert said([frame.event for frame in await frames_after(there, finished)]) == "anew"


async def test_a_long_redis_outage_ends_the_stream_in_mid_run(redis_workers, redis, model):
    here, there = await redis_workers(model.graph(), lease=2)
    model.say("one")
    async with follow_thread(there) as stream, open_stream(here, message("Hi")):
        await stream.until("one")
        with redis.frozen():
            await stream.finish()
    assert not of_type(stream.events, "RUN_ERROR"), "the follower cannot know how the run ended"
