"""What only RedisStore has: outages, leases, keys and connections."""

import asyncio
import json
import subprocess
import sys
from contextlib import AsyncExitStack, asynccontextmanager

import pytest

from agui_langgraph import GraphAdapter, Limits, RedisStore, create_app
from agui_langgraph.log.entries import RunInfo
from agui_langgraph.log.run_log import RunLog
from agui_langgraph.protocol.errors import run_error
from agui_langgraph.protocol.transcript import Transcript
from agui_langgraph.testing import ScriptedModel, collect
from tests.graphs import chain, chat
from tests.support import assert_legal, eventually, open_stream, post, run_input, serving
from tests.support.load_graphs import charting
from tests.support.streams import (
    RESUMABLE,
    ask,
    assert_numbered,
    cancel,
    failure,
    follow,
    frames_after,
    refusal,
    run_url,
    said,
    thread_url,
)

UNAVAILABLE = (503, "store_unavailable", True)
# A command times out after a fifth of the lease, so a shorter one would fail requests on a busy machine.
SHORT_LEASE = 6


@asynccontextmanager
async def frozen(redis):
    with redis.frozen():
        yield
        await asyncio.sleep(2.5)  # past the time-out, so that a write arrives whose answer is lost


@asynccontextmanager
async def restarted_empty(redis):
    redis.kill()
    yield
    await asyncio.sleep(0.5)
    await redis.start()


@asynccontextmanager
async def connections_cut(redis):
    yield
    redis.client.client_kill_filter(_type="normal")


@pytest.mark.parametrize("outage", [frozen, restarted_empty, connections_cut])
async def test_a_short_outage_loses_no_event_and_doubles_none(redis_workers, redis, model, outage):
    here, there = await redis_workers(model.graph())
    body = run_input()
    async with open_stream(here, body) as own, follow(there, body) as remote:
        model.say("before ")
        await remote.until("before")
        async with outage(redis):
            for word in ("one ", "two "):
                model.say(word)
                await own.until(word)
        model.say("after ")
        await remote.until("after")
        assert refusal(await ask(there, run_input(thread_id=body["threadId"])))[1] == "thread_busy"
        model.end()
        await asyncio.gather(own.finish(), remote.finish())
    assert said(remote.events) == "before one two after "
    assert_numbered(remote.frames)
    assert remote.frames == own.frames == await frames_after(there, body)


async def test_a_trimmed_log_is_written_again_with_its_snapshot(redis_workers, redis, model):
    here, there = await redis_workers(model.graph(), limits={"log_bytes": 4000})
    body = run_input()
    async with open_stream(here, body) as own:
        for number in range(40):
            model.say(f"{number} ")
            await own.until(f"{number} ")
        redis.client.flushall()
        await eventually(lambda: redis.client.keys("*:log:*"))
        async with follow(there, body) as remote:
            model.end()
            events = await remote.finish()
    assert_legal(events)
    assert events[3]["messages"][-1]["content"] + said(events) == said(own.events)


async def test_a_finished_run_that_is_written_again_is_not_news_to_a_later_follower(redis, teardown):
    here, there = RedisStore(redis.url), RedisStore(redis.url)
    for store in (here, there):
        teardown.push_async_callback(store.aclose)

    async def run_up_to_its_last_event(run_id):
        log = await here.claim(RunLog(RunInfo("key", "t", run_id, run_id), Limits()))
        log.begin(Transcript())
        here.announce(log)
        await here.release(log, keep=True)
        return log

    earlier = await run_up_to_its_last_event("earlier")
    feed = await there.follow("key")
    redis.client.flushall()
    earlier.end(run_error("over", "Over.", retryable=False))
    await eventually(lambda: redis.client.keys("*:log:*"))
    (await run_up_to_its_last_event("later")).end(run_error("over", "Over.", retryable=False))
    assert (await feed.next_run(30)).info.run_id == "later"


async def test_a_long_outage_ends_the_run_clearly(redis_workers, redis, model):
    here, there = await redis_workers(model.graph(), lease=SHORT_LEASE)
    body = run_input()
    async with open_stream(here, body) as own, follow(there, body) as remote:
        model.say("one")
        await remote.until("one")
        with redis.frozen():
            await asyncio.gather(own.finish(), remote.finish())
    assert_legal(own.events)
    assert failure(own.events[-1]) == failure(remote.events[-1]) == ("RUN_ERROR", "store_unavailable", True)
    assert model.stopped
    # The follower's error has no number, so it can go on where it was once Redis is back.
    assert remote.frames[-1].id is None
    assert remote.frames[:-1] + await frames_after(there, body, remote.frames[-2].id) == own.frames
    model.end("again")
    assert said(await post(there, run_input(thread_id=body["threadId"]))) == "again"


async def test_while_redis_is_down_only_a_workers_own_runs_are_served(redis_workers, redis, model):
    here, there = await redis_workers(model.graph())
    body, refused = run_input(), run_input()
    async with open_stream(here, body) as stream:
        redis.kill()
        response = await ask(here, refused)
        assert refusal(response) == UNAVAILABLE
        assert "retry-after" in response.headers
        for url in (run_url(there, body), thread_url(there, body)):
            assert refusal(await ask(url)) == UNAVAILABLE
        async with follow(here, body):
            assert await cancel(here, body)
        await redis.start()
        assert (await stream.finish())[-1]["outcome"] == {"type": "cancelled"}
    model.end("now")
    assert said(await post(there, refused)) == "now"


async def test_a_claim_whose_answer_is_lost_does_not_hold_the_thread(redis_workers, redis):
    here, there = await redis_workers(chat(ScriptedModel(lambda messages: "Hi")))
    await post(here, run_input())  # so that the claim finds a connection
    body = run_input()
    with redis.frozen():
        assert refusal(await ask(here, body)) == UNAVAILABLE
    await eventually(lambda: not redis.client.keys("*:thread:*"), timeout=8)
    assert said(await post(there, body)) == "Hi"


async def test_a_request_outlasts_one_time_out(redis, caplog):
    store = RedisStore(redis.url)
    with redis.frozen():
        asking = asyncio.create_task(store.active("key"))
        await eventually(lambda: "Timeout reading" in caplog.text)
    assert await asking is None
    await store.aclose()


async def test_a_run_whose_thread_was_taken_stops(redis_workers, redis, model):
    here, _ = await redis_workers(model.graph())
    async with open_stream(here, run_input()) as stream:
        (thread,) = redis.client.keys("*:thread:*")
        redis.client.set(thread, "another run", ex=60)
        assert failure((await stream.finish())[-1]) == ("RUN_ERROR", "store_unavailable", True)
    assert redis.client.get(thread) == b"another run"


async def test_a_silent_run_keeps_its_lease(redis_workers, model):
    here, there = await redis_workers(model.graph(), lease=SHORT_LEASE)
    body = run_input()
    async with open_stream(here, body), follow(there, body) as remote:
        await asyncio.sleep(SHORT_LEASE + 1)
        assert refusal(await ask(there, run_input(thread_id=body["threadId"])))[1] == "thread_busy"
        model.end("late")
        assert (await remote.finish())[-1]["outcome"] == {"type": "success"}


async def test_a_client_may_be_ahead_of_redis(redis_workers, model):
    here, there = await redis_workers(model.graph())
    body = run_input()
    async with open_stream(here, body) as own:
        model.say("one")
        await own.until("one")
        ahead = own.frames[-1].id + 1
        async with follow(there, body, ahead) as remote, follow(there, body, 999) as wrong:
            model.end("two")
            await asyncio.gather(own.finish(), remote.finish(), wrong.finish())
    assert remote.frames == own.frames[ahead:]
    assert [failure(event) for event in wrong.events] == [("RUN_ERROR", "invalid_request", False)]


async def test_every_key_expires_and_none_holds_an_id(redis_workers, redis, model):
    here, there = await redis_workers(model.graph(), lease=SHORT_LEASE, limits={"retention": 0.5})
    body = run_input(thread_id="my thread", run_id="my run")
    async with open_stream(here, body), follow(there, body) as remote:
        model.say("one")
        await remote.until("one")
        keys = await eventually(lambda: redis.client.keys("*:inbox:*") and redis.client.keys())
        assert {key.split(b":")[1] for key in keys} == set(
            b"thread request run state log inbox index notices".split()
        )
        assert all(redis.client.pttl(key) > 0 and b"my " not in key for key in keys)
        model.end()
        await remote.finish()
    await eventually(lambda: not redis.client.keys())


async def test_writes_are_batched_and_the_stream_is_trimmed(redis_workers, redis):
    here, there = await redis_workers(chain(charting(3000)), limits={"log_bytes": 100_000})
    body = run_input()
    events = await post(here, body)
    await frames_after(there, body)
    assert redis.client.info("commandstats")["cmdstat_xadd"]["calls"] < len(events) / 5
    (log,) = redis.client.keys("*:log:*")
    stored = sum(len(value) for _, fields in redis.client.xrange(log) for value in fields.values())
    assert stored < len(json.dumps(events)) / 3


async def test_connections_do_not_grow_with_readers(redis_workers, redis, model):
    here, there = await redis_workers(model.graph())
    bodies = [run_input() for _ in range(15)]
    async with AsyncExitStack() as stack:
        for body in bodies:
            await stack.enter_async_context(open_stream(here, body))
        readers = await asyncio.gather(
            *(stack.enter_async_context(follow(there, body)) for body in bodies * 3)
        )
        await eventually(lambda: len(model.seen) == len(bodies))
        for _ in bodies:
            model.end("Hi")
        for events in await asyncio.gather(*(reader.finish() for reader in readers)):
            assert events[-1]["type"] == "RUN_FINISHED"
    assert redis.client.info("stats")["total_connections_received"] <= 2 * 3 + 2  # and the test's two


async def test_a_newer_format_is_refused(redis_workers, redis):
    here, there = await redis_workers(chat(ScriptedModel(["Hi"])))
    body = run_input()
    await post(here, body)
    for key in redis.client.keys("*:r[eu]*:*"):
        redis.client.set(key, '{"version": 2}', ex=60)
    for response in (await ask(run_url(there, body)), await ask(there, body)):
        assert refusal(response) == (503, "store_version", True)
        assert "format 2" in response.json()["message"]


async def test_prefixes_keep_graphs_apart(redis, serve):
    body = run_input()
    for name in ("one", "two"):
        url = await serve(create_app(chat(ScriptedModel([name])), store=RedisStore(redis.url, prefix=name)))
        assert said(await post(url, body)) == name


async def test_a_worker_that_closes_leaves_its_runs_ended_and_no_task_behind(redis_workers, redis, model):
    tasks = asyncio.all_tasks()
    body = run_input()
    app = create_app(model.graph(), store=RedisStore(redis.url))
    async with serving(app) as here, open_stream(here, body, RESUMABLE) as stream:
        model.say("one")
        await stream.until("one")
    await eventually(lambda: asyncio.all_tasks() <= tasks)
    there, _ = await redis_workers(model.graph())
    assert failure((await frames_after(there, body))[-1].event) == ("RUN_ERROR", "shutdown", True)


async def test_a_worker_that_drains_hands_its_readers_of_other_workers_runs_back(redis_workers, redis, model):
    here, _ = await redis_workers(model.graph())
    body = run_input()
    async with open_stream(here, body) as own, AsyncExitStack() as outliving:
        async with serving(create_app(model.graph(), store=RedisStore(redis.url))) as there:
            remote = await outliving.enter_async_context(follow(there, body))
            model.say("one")
            await remote.until("one")
        await remote.finish()
        model.end()
        assert (await own.finish())[-1]["outcome"] == {"type": "success"}
    # Without a number, so that the client goes on elsewhere from its last event.
    assert (failure(remote.events[-1]), remote.frames[-1].id) == (("RUN_ERROR", "shutdown", True), None)


async def test_a_url_made_for_another_client_works(redis, serve):
    store = RedisStore(f"{redis.url}/3?decode_responses=True&protocol=3&socket_timeout=0.001")
    url = await serve(create_app(chat(ScriptedModel(["Hi"])), store=store))
    other = await serve(create_app(chat(ScriptedModel([])), store=RedisStore(f"{redis.url}/3?protocol=3")))
    body = run_input()
    assert await post(url, body) == await post(other, body)
    assert "db3" in redis.client.info("keyspace")


async def test_a_loop_may_close_in_mid_run_and_another_take_over(redis):
    adapter = GraphAdapter(chat(ScriptedModel([["one", 600], "two"])), store=RedisStore(redis.url))
    events = adapter.stream(run_input())

    async def leave_in_mid_run():
        while (await anext(events)).type != "TEXT_MESSAGE_CONTENT":
            pass

    async def another_run():
        run = await collect(adapter, "Hello")
        await adapter.aclose()
        return run.outcome

    await asyncio.to_thread(asyncio.run, leave_in_mid_run())
    assert await asyncio.to_thread(asyncio.run, another_run()) == "success"


def test_bad_settings_fail_at_once():
    with pytest.raises(ValueError, match="redis://"):
        RedisStore("localhost:6379")
    with pytest.raises(ValueError, match="lease"):
        RedisStore("redis://localhost", lease=0)


def test_redis_is_an_extra():
    code = "import sys; sys.modules['redis'] = None; import agui_langgraph as a; print('fine'); a.RedisStore"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout == "fine\n"
    assert "install the redis extra" in result.stderr
