"""Draining when the server exits: in this process, and with signals to a real one."""

import asyncio
import os
import signal
import sys
from contextlib import asynccontextmanager

import httpx
import pytest
import uvicorn
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Mount, Route

from agui_langgraph import GraphAdapter, Limits, create_app, ui
from agui_langgraph.http import shutdown
from tests.graphs import chain
from tests.support import (
    ROOT,
    assert_legal,
    eventually,
    free_port,
    http_client,
    is_up,
    open_stream,
    post,
    run_input,
)
from tests.support.server import ServerWithoutSignals
from tests.support.services import is_listening, running
from tests.support.streams import ask, failure, follow_thread, message, refusal, said, slow_client

SHUTDOWN = ("RUN_ERROR", "shutdown", True)
LARGE = 9_000_000  # more than the kernel's buffers take


class Uvicorn:
    """A server that the test tells when to exit."""

    def __init__(self, app, **config):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/"
        self.config = uvicorn.Config(
            app, host="127.0.0.1", port=self.port, log_config=None, ws="none", **config
        )
        self.server = ServerWithoutSignals(self.config)

    async def start(self, sockets=None):
        self.exited = asyncio.create_task(self.server.serve(sockets))
        await eventually(lambda: self.server.started)
        return self

    async def drain(self):
        self.server.should_exit = True

        async def is_draining():
            return (await ask(f"{self.url}health")).json() == {"status": "draining"}

        await eventually(is_draining)


async def test_runs_finish_while_health_says_so_and_followers_and_new_runs_go_elsewhere(model):
    worker = await Uvicorn(create_app(model.graph(), limits=Limits(drain_time=600))).start()
    url = worker.url
    async with open_stream(url, message("a")) as stream, follow_thread(url, "idle") as follower:
        await worker.drain()
        assert (await ask(f"{url}health")).status_code == 503
        assert await follower.finish() == []
        for response in (await ask(url, run_input()), await ask(f"{url}threads/t/events")):
            assert refusal(response) == (503, "shutdown", True)
        model.end("whole")
        assert (await stream.finish())[-1]["outcome"] == {"type": "success"}
    await worker.exited


async def test_a_run_that_outlasts_the_drain_stops_at_its_checkpoint_and_goes_on_from_there(serve):
    steps = []

    async def charge(state, runtime):
        steps.append("charging")
        await eventually(lambda: runtime.drain_requested)
        steps.append("charged")

    async def confirm(state):
        steps.append("confirmed")
        return {"messages": [AIMessage("Done")]}

    graph, body = chain(charge, confirm, checkpointer=InMemorySaver()), message("Pay")
    worker = await Uvicorn(create_app(graph, limits=Limits(drain_time=0.1, stop_time=30))).start()
    async with open_stream(worker.url, body) as stream:
        await eventually(lambda: steps)
        worker.server.should_exit = True
        assert_legal(await stream.finish())
    await worker.exited
    assert (failure(stream.events[-1]), steps) == (SHUTDOWN, ["charging", "charged"])
    retry = {**body, "runId": "retry", "forwardedProps": {"intent": "retry"}}
    assert said(await post(await serve(create_app(graph)), retry)) == "Done"
    assert steps == ["charging", "charged", "confirmed"]


async def test_a_step_that_never_ends_is_stopped_and_a_waiting_message_is_handed_back(model):
    limits = Limits(drain_time=0, stop_time=0.1)
    worker = await Uvicorn(create_app(model.graph(), limits=limits, on_busy="queue")).start()
    async with (
        open_stream(worker.url, message("a")) as stream,
        open_stream(worker.url, message("b")) as queued,
    ):
        worker.server.should_exit = True
        assert failure((await stream.finish())[-1]) == SHUTDOWN
        assert failure((await queued.finish())[-1]) == ("RUN_ERROR", "not_started", True)
    await worker.exited


@pytest.mark.parametrize("hurry", ["uvicorn's time limit", "a second Ctrl+C"])
async def test_the_drain_can_be_hurried(model, hurry):
    app = create_app(model.graph(), limits=Limits(drain_time=600, stop_time=600))
    worker = await Uvicorn(
        app, timeout_graceful_shutdown=1 if "limit" in hurry else None, lifespan="off"
    ).start()
    async with open_stream(worker.url, message("a")) as stream:
        worker.server.should_exit, worker.server.force_exit = True, "Ctrl+C" in hurry
        assert failure((await stream.finish())[-1]) == SHUTDOWN
    await worker.exited


async def test_a_run_without_a_reader_is_waited_for_and_the_adapter_outlives_the_server(model):
    ended = []
    adapter = GraphAdapter(model.graph(), on_run_end=ended.append)
    worker = await Uvicorn(Starlette(routes=[Mount("/", adapter.app())])).start()
    await adapter.start(message("a"))
    await worker.drain()
    model.end("one")
    await worker.exited
    model.end("two")
    await adapter.start(message("b"))
    await eventually(lambda: len(ended) == 2)
    assert [run.outcome for run in ended] == ["success"] * 2


async def test_a_socket_that_workers_share_is_given_up_at_once(model):
    worker = Uvicorn(create_app(model.graph()))
    await worker.start([worker.config.bind_socket()])
    async with open_stream(worker.url, message("a")) as stream:
        worker.server.should_exit = True
        await eventually(lambda: not is_listening(worker.port))
        model.end("whole")
        assert (await stream.finish())[-1]["outcome"] == {"type": "success"}
    await worker.exited


async def flood_or_wait(state):
    if state["messages"][-1].text == "Flood":
        ui.mount("card", {"text": "x" * LARGE})
    if state["messages"][-1].text != "Quick":
        await asyncio.Event().wait()


def mounted_app(lifespan=None):
    """Mounted, so that it gets no lifespan events, beside a download of the host's."""
    ours = create_app(chain(flood_or_wait), limits=Limits(drain_time=0.2, stop_time=0.2))
    return Starlette(routes=[Route("/download", Response(b"x" * LARGE)), Mount("/", ours)], lifespan=lifespan)


async def test_only_our_own_stalled_connections_are_cut(monkeypatch):
    monkeypatch.setattr(shutdown, "_STALL_TIME", 0.2)
    worker = await Uvicorn(mounted_app()).start()
    async with (
        slow_client(worker.url, run_input("Flood")) as ours,
        slow_client(f"{worker.url}download") as hosts,
    ):
        await ours.until(b"ACTIVITY_SNAPSHOT")
        await hosts.until(b"x")
        worker.server.should_exit = True
        await eventually(lambda: len(worker.server.server_state.connections) == 1)
        await asyncio.sleep(0.5)
        while await hosts.read():
            pass
        assert len(hosts.body) == LARGE
        await worker.exited


async def test_under_another_server_sigterm_drains_and_a_host_that_survives_takes_runs_again():
    before = signal.signal(signal.SIGTERM, lambda *_: None)
    try:
        async with http_client(transport=httpx.ASGITransport(mounted_app()), base_url="http://test") as http:
            body = run_input()
            response = asyncio.create_task(http.post("/", json=body))

            async def is_running():
                return (await http.get(f"/threads/{body['threadId']}")).json()["activeRun"]

            async def takes_runs():
                return (await http.post("/", json=run_input("Quick"))).is_success

            await eventually(is_running)
            signal.raise_signal(signal.SIGTERM)
            assert '"code":"shutdown"' in (await response).text
            await eventually(takes_runs)
    finally:
        signal.signal(signal.SIGTERM, before)


def app_that_survives_sigint():
    @asynccontextmanager
    async def lifespan(app):
        signal.signal(signal.SIGINT, lambda *_: os.write(1, b"survived\n"))
        yield

    return mounted_app(lifespan)


@asynccontextmanager
async def process(factory, loop, **options):
    port = free_port()
    arguments = ["--factory", f"{__name__}:{factory}", "--port", str(port), "--loop", loop, "--no-access-log"]
    with running(sys.executable, "-m", "uvicorn", *arguments, cwd=ROOT, **options) as server:
        await eventually(lambda: is_up(f"http://127.0.0.1:{port}/health"), timeout=45)
        yield server, f"http://127.0.0.1:{port}/"


async def test_sigint_ends_open_streams():
    async with process("mounted_app", "asyncio") as (server, url), open_stream(url, run_input()) as stream:
        server.send_signal(signal.SIGINT)
        assert failure((await stream.finish())[-1]) == SHUTDOWN
        await eventually(lambda: server.poll() is not None)


async def test_a_sigint_that_the_host_survives_changes_nothing_and_sigterm_still_drains():
    async with (
        process("app_that_survives_sigint", "uvloop", stdout=asyncio.subprocess.PIPE) as (server, url),
        open_stream(url, body := run_input()) as stream,
    ):
        server.send_signal(signal.SIGINT)
        assert await asyncio.to_thread(server.stdout.readline) == b"survived\n"
        await asyncio.sleep(0.6)  # longer than a drain would take
        assert (await ask(f"{url}threads/{body['threadId']}")).json()["activeRun"]
        assert (await post(url, run_input("Quick")))[-1]["outcome"] == {"type": "success"}
        server.terminate()
        assert failure((await stream.finish())[-1]) == SHUTDOWN
        await eventually(lambda: server.poll() is not None)
