"""A reader that goes away stops the work. benchmarks/cancel_latency.py measures how soon."""

import asyncio
import gc
import json
import threading
from contextlib import asynccontextmanager, suppress

import anyio
import pytest
from ag_ui.core import RunAgentInput
from fastapi import FastAPI, Request
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import RetryPolicy
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.middleware.gzip import GZipMiddleware

from agui_langgraph import GraphAdapter, create_app
from agui_langgraph.runs import gate
from agui_langgraph.testing import ScriptedModel
from tests.graphs import chain, chat, parallel
from tests.support import VERSIONS, eventually, open_stream, post, run_input
from tests.support.providers import Endless, provider_model
from tests.support.silent import SILENT_GRAPHS, SilentWork, one_tool, parallel_subgraphs

every_graph = pytest.mark.parametrize(("build", "width"), SILENT_GRAPHS.items())
every_api = pytest.mark.parametrize("flavour", ["openai-chat", "openai-responses", "anthropic"])


@asynccontextmanager
async def no_task_left():
    before = asyncio.all_tasks()
    yield
    with suppress(AssertionError):
        await eventually(lambda: asyncio.all_tasks() <= before)
    assert asyncio.all_tasks() - before == set()


@asynccontextmanager
async def stopping(work, width):
    """The block starts `width` pieces of work and walks away: each must be cancelled, and only once."""
    async with no_task_left():
        yield
        await eventually(lambda: len(work.cancelled_at) == width)
        work.release.set()
    assert (work.started, work.cleaned_up, work.side_effects) == (width, width, 0)


def speaking_asgi(version, app):
    async def wrapped(scope, receive, send):
        await app({**scope, "asgi": {**scope["asgi"], "spec_version": version}}, receive, send)

    return wrapped


def behind_middleware(app):
    async def pass_on(request, call_next):
        return await call_next(request)

    return GZipMiddleware(BaseHTTPMiddleware(app, pass_on))


bare_and_behind_middleware = pytest.mark.parametrize(
    "wrap", [lambda app: app, behind_middleware], ids=["bare", "middleware"]
)


def own_route(graph):
    api, adapter = FastAPI(), GraphAdapter(graph)

    @api.post("/")
    async def chat(request: Request):
        return await adapter.respond(request)

    return api


async def disconnect_during(work, width, url):
    async with stopping(work, width), open_stream(url, run_input()):
        await eventually(lambda: work.started == width)


async def test_work_that_is_left_alone_has_its_side_effect(serve):
    work = SilentWork()
    work.release.set()
    await post(await serve(create_app(parallel_subgraphs(work))), run_input())
    assert (work.side_effects, work.cancelled_at) == (3, [])


@every_graph
async def test_a_disconnect_stops_silent_work(serve, build, width):
    work = SilentWork()
    await disconnect_during(work, width, await serve(create_app(build(work))))


@pytest.mark.parametrize("version", ["2.3", "2.4"])
@bare_and_behind_middleware
@pytest.mark.parametrize("front", [create_app, own_route])
async def test_a_disconnect_is_heard_through_any_stack(serve, version, wrap, front):
    work = SilentWork()
    await disconnect_during(
        work, 3, await serve(speaking_asgi(version, wrap(front(parallel_subgraphs(work)))))
    )


@pytest.mark.parametrize("version", VERSIONS)
async def test_the_stop_button_of_each_client(serve, connect, version):
    work = SilentWork()
    client = await connect(await serve(create_app(one_tool(work))), version=version)
    async with stopping(work, 1):
        running = asyncio.create_task(client.run("Go", check=False))
        await eventually(lambda: work.started)
        await client.abort()
        await running


@bare_and_behind_middleware
async def test_a_disconnect_before_the_response_begins(serve, wrap):
    reading, go_on, work, ended = asyncio.Event(), asyncio.Event(), SilentWork(), []

    class SlowSaver(InMemorySaver):
        async def aget_tuple(self, config):
            reading.set()
            await go_on.wait()
            return await super().aget_tuple(config)

    url = await serve(wrap(create_app(one_tool(work, checkpointer=SlowSaver()), on_run_end=ended.append)))
    async with no_task_left():
        request = asyncio.create_task(post(url, run_input()))
        await reading.wait()
        request.cancel()
        await asyncio.wait([request])
        go_on.set()
        await eventually(lambda: ended)
    assert ended[0].outcome == "cancelled"
    assert work.started == work.cleaned_up


async def test_other_runs_go_on(serve):
    work = SilentWork()
    url = await serve(create_app(one_tool(work)))
    async with open_stream(url, run_input()) as staying:
        async with open_stream(url, run_input()):
            await eventually(lambda: work.started == 2)
        await eventually(lambda: work.cleaned_up)
        work.release.set()
        assert (await staying.finish())[-1]["outcome"] == {"type": "success"}
    assert (work.side_effects, work.cleaned_up) == (1, 1)


@pytest.mark.parametrize("trouble", ["send raises", "send blocks", "request cancelled"])
async def test_other_ways_a_server_reports_the_loss(trouble):
    work, inbox = SilentWork(), asyncio.Queue()
    inbox.put_nowait({"type": "http.request", "body": json.dumps(run_input()).encode()})
    scope = {
        "type": "http",
        "asgi": {"spec_version": "2.4"},
        "method": "POST",
        "path": "/",
        "query_string": b"",
    }
    scope["headers"] = [(b"content-type", b"application/json")]

    async def send(message):
        if message["type"] != "http.response.body":
            return
        await eventually(lambda: work.started == 3)
        if trouble == "send raises":
            raise OSError("The peer has gone.")
        if trouble == "send blocks":
            inbox.put_nowait({"type": "http.disconnect"})
        else:
            request.cancel()
        await asyncio.Event().wait()

    async with stopping(work, 3):
        request = asyncio.create_task(create_app(parallel_subgraphs(work))(scope, inbox.get, send))
        await asyncio.gather(request, return_exceptions=True)


def events_of(graph):
    return GraphAdapter(graph).stream(RunAgentInput.model_validate(run_input()))


async def drain(events):
    async for _ in events:
        pass


@every_graph
async def test_cancelling_a_consumer_of_stream(build, width):
    work = SilentWork()
    async with stopping(work, width):
        consumer = asyncio.create_task(drain(events_of(build(work))))
        await eventually(lambda: work.started == width)
        consumer.cancel()
        with pytest.raises(asyncio.CancelledError):
            await consumer


@every_graph
async def test_cancelling_a_consumer_of_stream_with_an_anyio_scope(build, width):
    work = SilentWork()
    async with stopping(work, width), anyio.create_task_group() as group:
        group.start_soon(drain, events_of(build(work)))
        await eventually(lambda: work.started == width)
        group.cancel_scope.cancel()


@every_graph
async def test_closing_stream(build, width):
    work = SilentWork()
    async with stopping(work, width):
        events = events_of(build(work))
        await anext(events)
        await eventually(lambda: work.started == width)
        await events.aclose()


async def test_a_node_that_swallows_the_cancellation_starts_nothing_more(serve):
    work, later = SilentWork(), []

    @tool
    async def send_email() -> None:
        """Has a side effect."""
        later.append("sent")

    async def stubborn(state):
        with suppress(asyncio.CancelledError):
            await work()
        with suppress(asyncio.CancelledError):
            await send_email.ainvoke({})

    async def afterwards(state):
        later.append("ran")

    await disconnect_during(work, 1, await serve(create_app(chain(stubborn, afterwards))))
    assert later == []


@every_api
@pytest.mark.parametrize("interval", [0.01, 3600], ids=["talking", "silent"])
async def test_the_provider_sees_its_connection_close(serve, flavour, interval):
    model, provider = await provider_model(serve, flavour, Endless(interval))

    url = await serve(create_app(chat(model)))
    async with no_task_left():
        async with open_stream(url, run_input()) as stream:
            await stream.until("more")
        await eventually(lambda: provider.hung_up_at)


@every_api
async def test_the_connection_closes_too_if_the_stop_finds_the_model_in_a_callback(
    serve, flavour, monkeypatch
):
    model, provider = await provider_model(serve, flavour, Endless(0.01))
    url, gave_way = await serve(create_app(chat(model))), []
    gc.disable()  # or a collection would close it
    try:
        async with open_stream(url, run_input()) as stream:
            await stream.until("more")
            # As on a busy worker, where a model often waits for its token to reach the socket.
            monkeypatch.setattr(gate, "_TURNS_TO_SOCKET", 10**9)
            monkeypatch.setattr(
                gate.Gate, "must_give_way", lambda self: gave_way.append(1) or not self.is_stopped
            )
            await eventually(lambda: gave_way)
        await eventually(lambda: provider.hung_up_at)
    finally:
        gc.enable()


@every_api
async def test_a_sync_model_stops_at_its_next_token_and_is_not_retried(serve, flavour):
    model, provider = await provider_model(serve, flavour, Endless(0.01))
    fallback, left_node = ScriptedModel(["Too late"]), threading.Event()

    def speak(state):
        try:
            return {"messages": model.with_retry().with_fallbacks([fallback]).invoke(state["messages"])}
        finally:
            left_node.set()

    builder = StateGraph(MessagesState).add_node(speak, retry_policy=RetryPolicy(retry_on=Exception))
    url = await serve(create_app(builder.add_edge(START, "speak").compile()))
    async with no_task_left():
        async with open_stream(url, run_input()) as stream:
            await stream.until("more")
        await eventually(lambda: provider.hung_up_at and left_node.is_set())
    assert (len(provider.requests), fallback.seen) == (1, [])


async def test_blocking_code_finishes_but_nothing_follows_it(serve):
    work, later = SilentWork(), []
    entered, unblock, left_node = threading.Event(), threading.Event(), threading.Event()

    def blocking(state):
        entered.set()
        unblock.wait(30)

    def afterwards(state):
        later.append("ran")

    def outer(state):
        try:
            chain(blocking, afterwards).invoke(state)
        finally:
            left_node.set()

    url = await serve(create_app(parallel(outer=outer, witness=one_tool(work))))
    async with stopping(work, 1):
        async with open_stream(url, run_input()):
            await eventually(lambda: entered.is_set() and work.started)
        await eventually(lambda: work.cancelled_at)
        unblock.set()
        await eventually(left_node.is_set)
    assert later == []
