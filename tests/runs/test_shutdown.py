"""A signal to a real uvicorn process."""

import asyncio
import signal
import sys

import pytest
from starlette.applications import Starlette
from starlette.routing import Mount

from agui_langgraph import create_app, ui
from tests.graphs import chain
from tests.support import ROOT, assert_legal, eventually, free_port, is_up, open_stream, run_input
from tests.support.services import running
from tests.support.streams import failure, slow_client


def mounted_app():
    """Mounted, so that it gets no lifespan events."""

    async def work(state):
        if state["messages"][-1].text == "Flood":
            ui.mount("card", {"text": "x" * 9_000_000})
        await asyncio.Event().wait()

    return Starlette(routes=[Mount("/", create_app(chain(work)))])


@pytest.mark.parametrize(("number", "loop"), [(signal.SIGTERM, "uvloop"), (signal.SIGINT, "asyncio")])
async def test_a_signal_ends_open_streams_and_waits_for_no_stalled_client(number, loop):
    port = free_port()
    url = f"http://127.0.0.1:{port}/"
    arguments = ["--factory", f"{__name__}:mounted_app", "--port", str(port), "--loop", loop]
    with running(sys.executable, "-m", "uvicorn", *arguments, cwd=ROOT) as server:
        await eventually(lambda: is_up(f"{url}health"), timeout=45)
        async with open_stream(url, run_input()) as stream, slow_client(url, run_input("Flood")) as stalled:
            await stalled.until(b"ACTIVITY_SNAPSHOT")
            server.send_signal(number)
            events = await stream.finish()
            await eventually(lambda: server.poll() is not None, timeout=25)
    assert_legal(events)
    assert failure(events[-1]) == ("RUN_ERROR", "shutdown", True)
