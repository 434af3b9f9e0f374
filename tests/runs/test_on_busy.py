"""A message during a run. With Redis, `here` and `there` are different workers."""

import asyncio
import random
from contextlib import AsyncExitStack

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import interrupt

from tests.graphs import chain, contents
from tests.support import assert_legal, eventually, of_type, open_stream, run_input
from tests.support.streams import (
    RESUMABLE,
    ask,
    assert_numbered,
    cancel,
    failure,
    follow,
    follow_thread,
    message,
    refusal,
    said,
    slow_client,
    until_runs,
)

BUSY = (409, "thread_busy", True)
CANCELLED = {"type": "cancelled"}


async def history(url):
    return [each["content"] for each in (await ask(f"{url}threads/t")).json()["messages"]]


def last_prompt(model):
    return [text for _, text in contents(model.seen[-1])]


async def test_queued_messages_run_in_order_and_each_sees_those_before(workers, model):
    here, there = await workers(model.graph(), on_busy="queue", limits={"queued_runs": 3})
    async with AsyncExitStack() as stack:
        follower = await stack.enter_async_context(follow_thread(there))
        streams = [
            await stack.enter_async_context(open_stream(url, message(text)))
            for url, text in ((here, "a"), (there, "b"), (here, "c"), (there, "d"))
        ]
        for url in (here, there):
            full = await ask(url, message("e"))
            assert refusal(full) == BUSY
            assert "queued_runs" in full.json()["message"]
        assert len(model.seen) == 1
        for answer in "ABCD":
            model.end(answer)
        runs = [await stream.finish() for stream in streams]
        followed = await until_runs(follower, 4)
    for stream in streams:
        assert_legal(stream.events)
        assert_numbered(stream.frames)
    assert list(map(said, runs)) == list(map(said, followed)) == list("ABCD")
    assert last_prompt(model) == list("aAbBcCd")
    assert await history(there) == list("aAbBcCdD")


@pytest.mark.parametrize(
    ("path", "request_for"),
    [
        ("simple", lambda text: {"threadId": "t", "messages": [{"role": "user", "content": text}]}),
        (
            "ai-sdk",
            lambda text: {
                "id": "t",
                "trigger": "submit-message",
                "messages": [{"id": text, "role": "user", "parts": [{"type": "text", "text": text}]}],
            },
        ),
    ],
)
async def test_every_dialect_can_queue(workers, model, path, request_for):
    here, there = await workers(model.graph(), on_busy="queue")
    async with AsyncExitStack() as stack:
        streams = [
            await stack.enter_async_context(open_stream(url + path, request_for(text)))
            for url, text in ((here, "a"), (there, "b"), (here, "c"))
        ]
        for answer in ("Anna", "Bert", "Cleo"):
            model.end(answer)
        for stream in streams:
            await stream.finish()
    assert ["Bert" in stream.body for stream in streams] == [False, True, False]
    assert last_prompt(model) == ["a", "Anna", "b", "Bert", "c"]


@pytest.mark.parametrize(("on_busy", "first_answer"), [("queue", "half done"), ("replace", "half ")])
async def test_a_stock_client_that_sends_what_it_has_so_far_loses_nothing(
    workers, model, on_busy, first_answer
):
    here, there = await workers(model.graph(), on_busy=on_busy)
    first = run_input("a", thread_id="t")
    model.say("half ")
    async with open_stream(here, first) as stream:
        events = await stream.until("half")
        partial = {
            "id": of_type(events, "TEXT_MESSAGE_START")[0]["messageId"],
            "role": "assistant",
            "content": "half ",
        }
        second = run_input("b", thread_id="t", messages=[*first["messages"], partial])
        async with open_stream(there, second) as queued:
            if on_busy == "queue":
                model.end("done")
            await stream.finish()
            model.end("B")
            assert said(await queued.finish()) == "B"
    assert await history(here) == ["a", first_answer, "b", "B"]


async def test_a_waiting_message_gets_heartbeats(workers, model):
    here, there = await workers(model.graph(), on_busy="queue", limits={"heartbeat": 0.05})
    async with open_stream(here, message("a")), slow_client(there, message("b")) as waiting:
        await waiting.until(b":\n\n:\n\n:\n\n")
        assert b"RUN_STARTED" not in waiting.body


async def test_a_waiting_message_can_be_repeated_and_reconnected_to_anywhere(workers, model):
    here, there = await workers(model.graph(), on_busy="queue")
    body = message("b")
    async with open_stream(here, message("a")):
        async with open_stream(here, body, RESUMABLE):
            pass
        async with open_stream(there, body) as repeat, follow(there, body) as reconnected:
            model.end("A")
            model.end("B")
            assert await repeat.finish() == await reconnected.finish()
    assert said(repeat.events) == "B"
    assert len(model.seen) == 2


async def test_a_waiting_message_that_is_cancelled_or_abandoned_never_runs(workers, model):
    ended = []
    here, there = await workers(model.graph(), on_busy="queue", on_run_end=ended.append)
    body = message("cancelled")
    async with open_stream(here, message("a")), open_stream(here, body) as waiting:
        async with open_stream(there, message("abandoned")):
            pass
        async with open_stream(there, message("b")) as last:
            assert await cancel(there, body)
            assert_legal(await waiting.finish())
            assert waiting.events[-1]["outcome"] == CANCELLED
            await eventually(lambda: len(ended) == 2)
            model.end("A")
            model.end("B")
            await last.finish()
    assert await history(here) == list("aAbB")


async def test_a_refusal_that_comes_after_the_wait_is_the_runs_error(workers):
    go = asyncio.Event()

    async def ask_first(state):
        await go.wait()
        interrupt("Sure?")

    here, there = await workers(chain(ask_first, checkpointer=InMemorySaver()), on_busy="queue")
    async with open_stream(here, message("a")), open_stream(there, message("b")) as waiting:
        go.set()
        assert_legal(await waiting.finish())
    assert failure(waiting.events[-1]) == ("RUN_ERROR", "interrupt_pending", False)
    assert len((await ask(f"{here}threads/t")).json()["interrupts"]) == 1


async def test_replace_stops_the_run_and_keeps_what_was_said(workers, model):
    here, there = await workers(model.graph(), on_busy="replace")
    model.say("half")
    async with open_stream(here, message("a")) as first:
        await first.until("half")
        async with open_stream(there, message("b")) as second:
            assert (await first.finish())[-1]["outcome"] == CANCELLED
            model.end("B")
            assert said(await second.finish()) == "B"
    assert last_prompt(model) == ["a", "half", "b"]


async def test_messages_that_replace_each_other_while_waiting_all_reach_the_model(workers):
    seen, cleaned_up = [], asyncio.Event()

    async def answer(state):
        seen.append([each.text for each in state["messages"]])
        if seen[-1][-1] != "d":
            try:
                await asyncio.Event().wait()
            finally:
                await cleaned_up.wait()

    here, there = await workers(chain(answer, checkpointer=InMemorySaver()), on_busy="replace")
    async with AsyncExitStack() as stack:
        streams = []
        for url, text in ((here, "a"), (there, "b"), (here, "c"), (there, "d")):
            streams.append(await stack.enter_async_context(open_stream(url, message(text))))
            await eventually(lambda: seen)
        cleaned_up.set()
        outcomes = [(await stream.finish())[-1]["outcome"]["type"] for stream in streams]
    assert outcomes == ["cancelled"] * 3 + ["success"]
    assert seen[-1] == list("abcd")


@pytest.mark.parametrize("on_busy", ["queue", "replace"])
async def test_an_answer_or_a_retry_sent_twice_neither_waits_nor_replaces(workers, model, on_busy):
    here, there = await workers(model.graph(), on_busy=on_busy)
    answer = run_input(None, thread_id="t", resume=[{"interruptId": "i", "status": "resolved"}])
    retry = run_input("a", thread_id="t", forwarded_props={"intent": "retry"})
    async with open_stream(here, message("a")) as stream:
        assert [refusal(await ask(there, body)) for body in (answer, retry)] == [BUSY] * 2
        model.end("A")
        assert (await stream.finish())[-1]["outcome"] == {"type": "success"}


async def test_a_line_outlasts_a_redis_that_comes_back_empty(redis_workers, redis, model):
    here, there = await redis_workers(model.graph(), on_busy="queue", lease=4)
    async with (
        open_stream(here, message("a")),
        open_stream(there, message("b")),
        open_stream(here, message("c")) as last,
    ):
        redis.client.flushall()
        await eventually(
            lambda: [key for key in redis.client.keys("*:queue:*") if redis.client.hlen(key) == 2]
        )
        for answer in "ABC":
            model.end(answer)
        await last.finish()
    assert await history(here) == list("aAbBcC")


async def test_a_dead_workers_place_in_line_runs_out(redis_workers, redis, model):
    here, there = await redis_workers(model.graph(), on_busy="queue", lease=3)
    async with open_stream(here, message("a")), open_stream(there, message("b")) as last:
        (queue,) = redis.client.keys("*:queue:*")
        (entry,) = redis.client.hvals(queue)
        _, expiry, header = entry.split(b" ", 2)
        redis.client.hset(
            queue, "dead", b"1 %b %b" % (expiry, header.replace(b'"log_id":"', b'"log_id":"dead'))
        )
        model.end("A")
        model.end("B")
        assert said(await last.finish()) == "B"


@pytest.mark.parametrize("on_busy", ["queue", "replace"])
async def test_a_crowd_that_sends_cancels_leaves_and_deletes_never_doubles_a_run(workers, on_busy):
    inside, most_inside, choose = set(), 0, random.Random(7)

    async def work(state):
        nonlocal most_inside
        inside.add(text := state["messages"][-1].text)
        most_inside = max(most_inside, len(inside))
        try:
            await asyncio.sleep(0.02)
        finally:
            inside.remove(text)

    urls = await workers(
        chain(work, checkpointer=InMemorySaver()), on_busy=on_busy, limits={"queued_runs": 30}
    )

    async def visit(number, delay, url, other, act):
        await asyncio.sleep(delay)
        if act == "delete":
            assert (await ask(f"{url}threads/t", method="DELETE")).is_success
            return
        async with open_stream(url, body := message(str(number))) as stream:
            if act == "cancel":
                await cancel(other, body)
            if act != "leave":
                assert_legal(await stream.finish())
                assert stream.events[-1]["type"] == "RUN_FINISHED"

    acts = ["read"] * 10 + ["cancel"] * 5 + ["leave"] * 5 + ["delete"] * 2
    await asyncio.gather(
        *(visit(number, choose.random() / 2, *choose.sample(urls, 2), act) for number, act in enumerate(acts))
    )
    async with open_stream(urls[0], message("last")) as last:
        assert (await last.finish())[-1]["outcome"] == {"type": "success"}
    assert most_inside == 1
