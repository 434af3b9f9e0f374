"""What holds with either store. With Redis, `here` and `there` are different workers."""

import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agui_langgraph import Caller
from agui_langgraph.protocol.transcript import Transcript
from agui_langgraph.testing import ScriptedModel
from tests.graphs import chain, chat, speaker
from tests.support import (
    assert_legal,
    eventually,
    http_client,
    of_type,
    open_stream,
    post,
    run_input,
)
from tests.support.load_graphs import Firehose, charting, team
from tests.support.silent import SilentWork, one_tool
from tests.support.streams import (
    RESUMABLE,
    ask,
    assert_numbered,
    cancel,
    follow,
    frames_after,
    read_through_cuts,
    refusal,
    run_url,
    said,
    slow_client,
    thread_url,
    until_idle,
)

EXPIRED = (410, "run_expired", False)


def echo():
    return chat(ScriptedModel(lambda messages: messages[-1].text))


async def is_expired(url, body):
    return (await ask(run_url(url, body))).status_code == 410


async def test_a_reconnect_gets_the_exact_tail_and_then_goes_live(workers, model):
    here, there = await workers(model.graph())
    body = run_input()
    model.say("one ")
    async with open_stream(here, body, RESUMABLE) as first:
        await first.until("one")
    model.say("two ")
    async with follow(there, body, first.frames[-1].id) as second:
        await second.until("two")
        model.end("three")
        await second.finish()
    assert_numbered(first.frames + second.frames)
    assert_legal(first.events + second.events)
    assert said(first.events + second.events) == "one two three"
    assert len(model.seen) == 1


async def test_a_finished_run_can_be_read_from_any_event(workers):
    here, there = await workers(echo())
    body = run_input("a few words")
    async with open_stream(here, body) as stream:
        await stream.finish()
    for after in reversed(range(len(stream.frames) + 1)):
        assert await frames_after(there, body, after) == stream.frames[after:]
    # Or an EventSource would reconnect for ever.
    at_the_end = await ask(run_url(there, body), headers={"Last-Event-ID": str(len(stream.frames))})
    assert at_the_end.status_code == 204
    for wrong in (str(len(stream.frames) + 1), "-1", "x"):
        response = await ask(run_url(there, body), headers={"Last-Event-ID": wrong})
        assert refusal(response) == (422, "invalid_request", False)


@pytest.mark.parametrize("accept", ["text/event-stream", "application/x-ndjson"])
async def test_a_stream_may_be_cut_at_any_byte(workers, accept):
    urls = await workers(team(), shared_state=["notes"])

    def check(cuts):
        asyncio.run(read_and_compare(cuts))

    async def read_and_compare(cuts):
        body = run_input()
        async with http_client() as http:
            frames, _ = await read_through_cuts(http, urls, body, cuts, accept)
        assert frames == await frames_after(urls[0], body)
        assert_numbered(frames)
        assert frames[-1].event["outcome"] == {"type": "success"}

    cuts = st.lists(st.integers(0, 4000), min_size=1, max_size=8)
    await asyncio.to_thread(settings(max_examples=15, database=None)(given(cuts)(check)))


async def test_several_readers_get_the_same_events(workers, model):
    here, there = await workers(model.graph())
    body = run_input()
    model.say("one ")
    async with open_stream(here, body) as first, follow(there, body) as second, follow(here, body) as third:
        streams = (first, second, third)
        for stream in streams:
            await stream.until("one")
        model.end("two")
        for stream in streams:
            await stream.finish()
    assert first.frames == second.frames == third.frames
    assert said(first.events) == "one two"


async def test_without_the_header_a_disconnect_cancels(workers, model):
    here, there = await workers(model.graph(), limits={"grace_period": 600})
    body = run_input()
    model.say("one")
    async with open_stream(here, body) as stream:
        await stream.until("one")
    await eventually(lambda: model.stopped)
    events = [frame.event for frame in await frames_after(there, body)]
    assert_legal(events)
    assert events[-1]["outcome"] == {"type": "cancelled"}


async def test_the_grace_period_runs_only_while_nobody_reads(workers, model):
    here, there = await workers(model.graph(), limits={"grace_period": 3})
    body = run_input()
    model.say("one")
    async with open_stream(here, body, RESUMABLE) as stream:
        await stream.until("one")
    async with follow(there, body):
        await asyncio.sleep(3.5)
        assert not model.stopped
    await eventually(lambda: model.stopped)
    assert (await frames_after(there, body))[-1].event["outcome"] == {"type": "cancelled"}


async def test_cancel_ends_every_stream_and_may_be_repeated(workers, model):
    here, there = await workers(model.graph())
    body = run_input()
    model.say("one")
    async with open_stream(here, body) as first, follow(there, body) as second:
        await second.until("one")
        assert not await cancel(there, {**body, "runId": "another"})
        assert await cancel(there, body)
        await cancel(there, body)
        events = await first.finish()
        assert await second.finish() == events
    assert_legal(events)
    assert events[-1]["outcome"] == {"type": "cancelled"}
    assert model.stopped == 1
    assert not await cancel(there, body)


async def test_a_thread_has_one_run_at_a_time(workers, model):
    here, there = await workers(model.graph())
    body = run_input("First")
    second = run_input("Second", thread_id=body["threadId"])
    model.say("one")
    async with open_stream(here, body) as stream, follow(there, body) as follower:
        await follower.until("one")
        assert refusal(await ask(there, second)) == (409, "thread_busy", True)
        thread = (await ask(thread_url(there, body))).json()
        assert thread["activeRun"] == {"runId": body["runId"]}
        assert [message["content"] for message in thread["messages"]] == ["First"]
        model.end()
        await stream.finish()
    assert (await ask(thread_url(there, body))).json()["activeRun"] is None
    model.end("two")
    assert said(await post(there, second)) == "two"


async def test_a_new_message_waits_for_a_run_that_is_stopping(workers):
    started = asyncio.Event()

    async def linger(state):
        if not started.is_set():
            started.set()
            try:
                await asyncio.Event().wait()
            finally:
                await asyncio.sleep(1)

    here, there = await workers(chain(linger))
    async with open_stream(here, run_input(thread_id="t")):
        await started.wait()
    assert (await post(there, run_input(thread_id="t")))[-1]["outcome"] == {"type": "success"}


async def test_of_requests_that_race_for_a_thread_one_wins(workers, model):
    urls = await workers(model.graph())
    requests = [asyncio.create_task(ask(url, run_input(thread_id="t"))) for url in urls * 3]
    await eventually(lambda: sum(request.done() for request in requests) == 5)
    model.end("one")
    assert sorted(response.status_code for response in await asyncio.gather(*requests)) == [200] + [409] * 5


async def test_a_repeated_post_never_runs_a_tool_twice(workers):
    work = SilentWork()
    here, there = await workers(one_tool(work))
    body = run_input()
    during = asyncio.gather(*(post(url, body) for url in (here, there) * 2))
    await eventually(lambda: work.started)
    work.release.set()
    first, *others = [*await during, await post(here, body), await post(there, body)]
    assert_legal(first)
    assert others == [first] * 5
    assert work.started == work.side_effects == 1


async def test_a_reused_run_id_with_another_body_is_a_new_run(workers):
    here, there = await workers(echo())
    old, new = (run_input(text, thread_id="t", run_id="r") for text in ("old", "new"))
    first = await post(here, old)
    assert said(await post(there, new)) == "new"
    for url in (here, there):
        assert said([frame.event for frame in await frames_after(url, new)]) == "new"
        assert await post(url, old) == first


async def test_a_refused_request_leaves_no_trace(workers):
    here, there = await workers(echo())
    body = run_input("kept", thread_id="t", run_id="r")
    await post(here, body)
    bad = run_input(thread_id="t", run_id="r", resume=[{"interruptId": "none", "status": "resolved"}])
    statuses = {(await ask(url, bad)).status_code for url in (there, here, there)}
    assert len(statuses) == 1
    assert statuses.pop() in range(400, 500)
    assert said([frame.event for frame in await frames_after(there, body)]) == "kept"


async def test_callers_cannot_reach_each_others_runs(workers, model):
    here, there = await workers(model.graph(), authenticate=lambda request: Caller(request.headers["user"]))
    body, ann, bob = run_input(), {"user": "ann"}, {"user": "bob"}
    model.say("for ann")
    async with open_stream(here, body, ann) as stream:
        await stream.until("for ann")
        assert refusal(await ask(run_url(there, body), headers=bob)) == EXPIRED
        response = await ask(run_url(there, body, "cancel"), method="POST", headers=bob)
        assert response.json() == {"wasRunning": False}
        model.end()
        await stream.finish()
    model.end("for bob")
    assert said(await post(there, body, bob)) == "for bob"


async def test_ids_are_only_text(workers):
    here, there = await workers(echo())
    pairs = [("a:b", "c"), ("a", "b:c"), ("{a} *", "ü?#%"), ("a", "b:C")]
    bodies = [run_input(str(pair), thread_id=pair[0], run_id=pair[1]) for pair in pairs]
    runs = [await post(here, body) for body in bodies]
    assert [[frame.event for frame in await frames_after(there, body)] for body in bodies] == runs


async def test_a_log_expires(workers):
    here, there = await workers(echo(), limits={"retention": 3})
    body = run_input()
    assert refusal(await ask(run_url(there, body))) == EXPIRED
    await post(here, body)
    assert await frames_after(there, body)
    for url in (here, there):
        await eventually(lambda url=url: is_expired(url, body))


async def test_each_log_expires_in_its_turn(workers):
    here, _ = await workers(echo(), limits={"retention": 0.3})
    bodies = [run_input() for _ in range(3)]
    for body in bodies:
        await post(here, body)
        await asyncio.sleep(0.05)
    for body in bodies:
        await eventually(lambda body=body: is_expired(here, body))


async def test_a_run_that_is_not_retained_still_reaches_its_readers(workers, model):
    here, there = await workers(model.graph(), limits={"retention": 0})
    body = run_input()
    async with open_stream(here, body) as first, follow(there, body) as second:
        model.end("one")
        assert await first.finish() == await second.finish()
    await eventually(lambda: is_expired(there, body))


async def test_the_oldest_logs_make_room(workers):
    here, there = await workers(echo(), limits={"total_log_bytes": 100_000})
    bodies = [run_input("x" * 5000) for _ in range(8)]
    for body in bodies:
        await post(here, body)
    await eventually(lambda: is_expired(there, bodies[3]))
    assert [await is_expired(there, body) for body in (bodies[0], *bodies[-2:])] == [True, False, False]


@pytest.mark.parametrize("finished", [False, True])
async def test_a_trimmed_log_gives_a_snapshot(workers, model, finished):
    here, there = await workers(chain(speaker(model), charting(0)), limits={"log_bytes": 8000})
    body, words = run_input(), [f"{number} " for number in range(100)]
    async with open_stream(here, body, RESUMABLE) as first:
        for word in words:
            model.say(word)
            await first.until(word)
    if finished:
        model.end("end")
        await until_idle(there, body)
    recent = first.frames[-2].id
    async with follow(there, body, recent) as exact:
        await exact.until("99")
    assert exact.frames[0] == first.frames[-1]

    async with follow(there, body, after=2) as late:
        model.end("end")
        events = await late.finish()
    assert events[0]["metadata"] == {"snapshot": True}
    assert_legal(events)
    numbered = [frame for frame in late.frames if frame.id]
    assert_numbered(numbered, after=numbered[0].id - 1)
    transcript = Transcript()
    for event in events:
        transcript.apply(event)
    contents = [message["content"] for message in transcript.messages()]
    assert contents == ["Hello", "".join(words) + "end", {"rows": []}]


async def test_a_finished_run_too_large_for_a_snapshot_has_expired(workers):
    here, there = await workers(Firehose(50).graph(), limits={"log_bytes": 20_000})
    body = run_input()
    assert len(said(await post(here, body))) == 200_000
    assert refusal(await ask(run_url(there, body))) == EXPIRED


async def test_a_follower_that_stops_reading_pauses_the_model_and_loses_nothing(workers, model):
    hose = Firehose(3000)

    async def greet(state):
        await model.ainvoke("Greet")

    here, there = await workers(chain(greet, speaker(hose)), limits={"log_bytes": 1_000_000})
    body = run_input()
    async with open_stream(here, body, RESUMABLE):
        pass
    async with slow_client(run_url(there, body)) as client:
        await client.until(b"RUN_STARTED")
        model.say("Greetings")
        await client.until(b"Greetings")
        model.end()
        assert await hose.paused() < 2500
        is_whole = said(await client.finish()) == "Greetings" + hose.text
        assert is_whole


async def test_the_ai_sdk_resumes_anywhere(workers, model):
    here, there = await workers(model.graph())
    message = {"id": "m", "role": "user", "parts": [{"type": "text", "text": "Hello"}]}
    model.say("one ")
    async with open_stream(f"{here}ai-sdk", {"id": "t", "messages": [message]}, RESUMABLE) as first:
        await first.until("text-delta")
    async with open_stream(f"{there}ai-sdk/t/stream") as second:
        await second.until("text-delta")
        model.end("two")
        chunks = await second.finish()
    assert "".join(chunk["delta"] for chunk in of_type(chunks, "text-delta")) == "one two"
    assert (await ask(f"{there}ai-sdk/t/stream")).status_code == 204


async def test_reconnects_are_counted_wherever_they_land(adapters, model):
    ended = []
    (owner, here), (_, there) = await adapters(model.graph(), on_run_end=ended.append)
    body = run_input()
    async with open_stream(here, body, RESUMABLE), follow(here, body):
        pass
    log = await owner._runner.store.active(Caller(None).thread_key(body["threadId"]))
    async with follow(there, body) as stream:
        await eventually(lambda: log.connections == 3)  # another worker's report takes a moment to arrive
        model.end()
        await stream.finish()
    assert [run.reconnects for run in await eventually(lambda: ended)] == [2]
