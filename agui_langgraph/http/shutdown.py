"""Lets runs finish when the server exits.

ASGI tells an app of the exit too late: servers first wait for open responses, or cancel them. So the drain is
put ahead of uvicorn's own shutdown, which comes only if it really exits, whoever handles the signals.
Under any other server it begins on SIGTERM. Everything that depends on uvicorn's insides is in this file.
"""

import asyncio
import math
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from starlette.types import Scope

from agui_langgraph.protocol.errors import shutting_down
from agui_langgraph.runs.runner import Runner

# How long a client that reads nothing may hold up the exit.
_STALL_TIME = 5
_IS_OUR_STREAM = "agui_langgraph.stream"

# The runners that will be drained, each with its event loop and whether a request has identified its server.
_registered: WeakKeyDictionary[Runner, tuple[asyncio.AbstractEventLoop, bool]] = WeakKeyDictionary()


def drain_on_exit(runner: Runner, scope: Scope | None = None) -> None:
    """Call this before starting or reading a run. Only the first call does any work."""
    loop, state = asyncio.get_running_loop(), scope and scope.get("state")
    if _registered.get(runner) in ((loop, True), (loop, state is not None)):
        return
    servers = list(_uvicorn_servers())
    if len(servers) > 1:
        servers = [
            server for server in servers if any(_state(each) is state for each in _connections(server))
        ]
    if servers:
        _UvicornExit.of(servers[0]).add(runner)
    else:
        _SigtermHandler.add(runner)
    _registered[runner] = (loop, state is not None)


def mark_as_stream(scope: Scope) -> None:
    """Allow this request's connection to be cut if it holds up the exit."""
    # uvicorn gives each request its own `state`, which copies of the scope share.
    scope.get("state", {})[_IS_OUR_STREAM] = True


class _UvicornExit:
    """Takes the place of a uvicorn server's `shutdown` method."""

    def __init__(self, server: Any) -> None:
        self._server = server
        self._original = server.shutdown
        self._runners: WeakSet[Runner] = WeakSet()

    @classmethod
    def of(cls, server: Any) -> "_UvicornExit":
        if not isinstance(server.shutdown, cls):
            server.shutdown = cls(server)
        hook: _UvicornExit = server.shutdown
        return hook

    def add(self, runner: Runner) -> None:
        if self._server.should_exit:
            raise shutting_down()
        self._runners.add(runner)

    async def __call__(self, sockets: list[socket.socket] | None = None) -> None:
        server, runners = self._server, list(self._runners)
        # Other processes share a socket that was handed in, and should get all that comes to it from now on.
        # A port of our own stays open, for /health and for clients that reconnect or cancel.
        for listener in server.servers if sockets else ():
            listener.close()
        time_limit = server.config.timeout_graceful_shutdown
        drains = {runner.drain(math.inf if time_limit is None else time_limit) for runner in runners}
        cutting = asyncio.create_task(self._cut_stalled_streams())
        try:
            while drains:
                _, drains = await asyncio.wait(drains, timeout=0.1)
                for runner in runners if server.force_exit else ():  # a second Ctrl+C
                    runner.stop_all()
            await self._original(sockets=sockets)
        finally:
            cutting.cancel()
            for runner in runners:
                _registered.pop(runner, None)
                runner.resume()

    async def _cut_stalled_streams(self) -> None:
        """uvicorn waits for ever for a connection with unsent bytes, and ASGI has no way to cut one."""
        before: dict[asyncio.WriteTransport, int] = {}
        while True:
            ours = [
                each.transport
                for each in _connections(self._server)
                if _IS_OUR_STREAM in (_state(each) or ())
            ]
            unsent = {transport: transport.get_write_buffer_size() for transport in ours}
            for transport, size in unsent.items():
                if size and size == before.get(transport):
                    transport.abort()
            before = unsent
            await asyncio.sleep(_STALL_TIME)


def _uvicorn_servers() -> Iterator[Any]:
    """The uvicorn servers on this event loop, found by looking for tasks inside a `serve` method."""
    if (uvicorn := sys.modules.get("uvicorn")) is None:
        return
    for task in asyncio.all_tasks():
        coroutine: Any = task.get_coro()
        while frame := getattr(coroutine, "cr_frame", None):
            if frame.f_code.co_name == "serve" and isinstance(frame.f_locals.get("self"), uvicorn.Server):
                yield frame.f_locals["self"]
                break
            coroutine = coroutine.cr_await


def _connections(server: Any) -> list[Any]:
    return list(server.server_state.connections)


def _state(connection: Any) -> dict[str, Any] | None:
    """The ASGI `state` of the connection's latest request."""
    return (getattr(connection, "scope", None) or {}).get("state")


class _SigtermHandler:
    """Starts the drain, then calls the server's own handler.

    SIGINT is left alone, since many programs that embed a server go on running after it.
    """

    def __init__(self, original: Callable[[int, FrameType | None], Any]) -> None:
        self._original = original
        self._loops: WeakKeyDictionary[Runner, asyncio.AbstractEventLoop] = WeakKeyDictionary()

    @classmethod
    def add(cls, runner: Runner) -> None:
        handler = signal.getsignal(signal.SIGTERM)
        # Without a handler, the signal ends the process at once.
        if not callable(handler) or threading.current_thread() is not threading.main_thread():
            return
        if not isinstance(handler, cls):
            handler = cls(handler)
            signal.signal(signal.SIGTERM, handler)
        handler._loops[runner] = asyncio.get_running_loop()

    def __call__(self, number: int, frame: FrameType | None) -> None:
        for runner, loop in list(self._loops.items()):
            if not loop.is_closed():
                loop.call_soon_threadsafe(self._drain, runner)
        self._original(number, frame)

    def _drain(self, runner: Runner) -> None:
        # Accept runs again a second after the drain, in case the signal did not make the server exit.
        # If it is exiting, it has closed its port by then, so no request can come.
        runner.drain().add_done_callback(lambda drain: drain.get_loop().call_later(1, runner.resume))
