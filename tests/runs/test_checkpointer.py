"""A checkpointer that is down, or that does not answer."""

import asyncio
import os
import signal
import threading
from contextlib import suppress

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import MessagesState

from agui_langgraph import Caller, GraphAdapter, Limits, RequestError, create_app
from agui_langgraph.served.checkpointer import bounded
from agui_langgraph.testing import ScriptedModel
from tests.graphs import chain, chat
from tests.support import assert_legal, eventually, open_stream, post
from tests.support.services import postgres
from tests.support.streams import ask, cancel, failure, message, refusal, said

UNAVAILABLE = (503, "checkpointer_unavailable", True)
ENDS_UNAVAILABLE = ("RUN_ERROR", "checkpointer_unavailable", True)


class Flaky(InMemorySaver):
    """Set `fault` to "down", or to "stalled": it then ignores cancellation too, as some drivers do."""

    fault = None

    async def _reach(self):
        if self.fault == "down":
            raise ConnectionError("postgresql://user:SECRET@db")
        while self.fault == "stalled":
            with suppress(asyncio.CancelledError):
                await asyncio.sleep(0.01)

    async def aget_tuple(self, config):
        await self._reach()
        return await super().aget_tuple(config)

    async def alist(self, config, **options):
        await self._reach()
        async for checkpoint in super().alist(config, **options):
            yield checkpoint

    async def aput(self, *arguments):
        await self._reach()
        return await super().aput(*arguments)

    async def aput_writes(self, *arguments, **options):
        await self._reach()
        return await super().aput_writes(*arguments, **options)


@pytest.fixture
def saver():
    saver = Flaky()
    yield saver
    saver.fault = None


def echo(saver):
    return chat(ScriptedModel(lambda messages: f"re {messages[-1].text}"), checkpointer=saver)


@pytest.mark.parametrize("fault", ["down", "stalled"])
async def test_every_route_answers_503_and_recovers(serve, saver, fault, caplog):
    limits = Limits(checkpointer_time=0.3)
    adapter = GraphAdapter(echo(saver), limits=limits, authenticate=lambda request: Caller("ann"))
    url = await serve(adapter.app())
    await post(url, message("one"))
    saver.fault = fault
    chat_message = {"id": "m", "role": "user", "parts": [{"type": "text", "text": "Hi"}]}
    responses = await asyncio.gather(
        ask(url, message("two")),
        ask(f"{url}simple", {"threadId": "s", "messages": [{"role": "user", "content": "Hi"}]}),
        ask(f"{url}ai-sdk", {"id": "c", "messages": [chat_message]}),
        ask(f"{url}threads"),
        ask(f"{url}threads/u"),
        ask(f"{url}threads/u?dialect=ai-sdk"),
        ask(f"{url}threads/u/events"),
        ask(f"{url}threads/u", {"title": "New"}, method="PATCH"),
        ask(f"{url}threads/u", method="DELETE"),
    )
    for response in responses:
        assert refusal(response) == UNAVAILABLE, response.url
        assert "SECRET" not in response.text
    with pytest.raises(RequestError, match="cannot be reached"):
        await adapter.start(message("Hi", thread_id="job"))
    assert ("SECRET" if fault == "down" else "checkpointer_time") in caplog.text
    saver.fault = None
    assert said(await post(url, message("two"))) == "re two"


@pytest.mark.parametrize("fault", ["down", "stalled"])
async def test_an_outage_in_mid_run_ends_the_run_and_frees_its_thread(worker, saver, model, fault):
    url = await worker(chat(model, checkpointer=saver), checkpointer_time=0.3)
    model.say("one")
    async with open_stream(url, message("a")) as stream:
        await stream.until("one")
        saver.fault = fault
        model.end()
        assert_legal(await stream.finish())
    assert failure(stream.events[-1]) == ENDS_UNAVAILABLE
    assert "SECRET" not in stream.body
    saver.fault = None
    model.end("two")
    assert said(await post(url, message("b"))) == "two"


async def test_a_stop_does_not_wait_for_a_stalled_checkpointer(serve, saver, model):
    limits = Limits(checkpointer_time=600, stop_time=0.1)
    adapter = GraphAdapter(chat(model, checkpointer=saver), limits=limits)
    url, running, planning = await serve(adapter.app()), message("a"), message("b", thread_id="u")
    model.say("one")
    async with open_stream(url, running) as stream:
        await stream.until("one")
        saver.fault = "stalled"
        refused = asyncio.create_task(ask(url, planning))
        await eventually(lambda: cancel(url, planning))
        assert await cancel(url, running)
        assert failure((await stream.finish())[-1]) == ENDS_UNAVAILABLE
    assert refusal(await refused) == UNAVAILABLE


async def test_a_shutdown_does_not_wait_for_it_either_and_is_still_called_a_shutdown(serve, saver, model):
    adapter = GraphAdapter(
        chat(model, checkpointer=saver), limits=Limits(checkpointer_time=600, stop_time=0.1)
    )
    model.say("one")
    async with open_stream(await serve(adapter.app()), message("a")) as stream:
        await stream.until("one")
        saver.fault = "stalled"
        await adapter.aclose()
        assert failure((await stream.finish())[-1]) == ("RUN_ERROR", "shutdown", True)


async def test_a_value_that_cannot_be_stored_is_the_graphs_error_and_no_outage(worker):
    class State(MessagesState):
        lock: object

    def keep_a_lock(state):
        return {"lock": threading.Lock()}

    url = await worker(chain(keep_a_lock, state=State, checkpointer=InMemorySaver()))
    assert failure((await post(url, message("a")))[-1]) == ("RUN_ERROR", "graph_error", False)


async def test_a_listing_that_is_left_early_lets_go_of_sqlites_lock():
    async with AsyncSqliteSaver.from_conn_string(":memory:") as sqlite:
        saver, config = bounded(sqlite, 5), {"configurable": {"thread_id": "t"}}
        await echo(saver).ainvoke({"messages": ["Hi"]}, config)
        listing = saver.alist(config)
        newest = await anext(listing)
        await listing.aclose()
        assert (await saver.aget_tuple(config)).config == newest.config


async def test_a_postgres_that_freezes(serve):
    async with postgres() as address, AsyncPostgresSaver.from_conn_string(address) as saver:
        await saver.setup()
        url = await serve(create_app(echo(saver), limits=Limits(checkpointer_time=2)))
        await post(url, message("one"))
        backend = saver.conn.info.backend_pid
        os.kill(backend, signal.SIGSTOP)
        try:
            assert refusal(await ask(url, message("two"))) == UNAVAILABLE
        finally:
            os.kill(backend, signal.SIGCONT)
        assert said(await post(url, message("three"))) == "re three"
