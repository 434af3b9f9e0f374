"""Ends streams when the server is told to exit.

uvicorn waits for open responses before it runs the lifespan's shutdown, so only the signal comes in time.
"""

import asyncio
import signal
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any, Protocol
from weakref import WeakSet

# How long a client that reads nothing may hold up the exit.
_STALL_TIME = 5


class Closable(Protocol):
    def shut_down(self) -> None: ...


class _Handler:
    def __init__(self, servers_own: Callable[[int, FrameType | None], Any]) -> None:
        self.closables: WeakSet[Closable] = WeakSet()
        self._servers_own = servers_own
        self._loop = asyncio.get_running_loop()

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if not self._loop.is_closed():
            for closable in list(self.closables):
                self._loop.call_soon_threadsafe(closable.shut_down)
            self._loop.call_soon_threadsafe(self._cut_stalled, {})
        self._servers_own(number, frame)

    def _cut_stalled(self, before: dict[asyncio.WriteTransport, int]) -> None:
        """uvicorn waits for ever for a connection with unsent bytes, and ASGI has no way to cut one."""
        try:
            connections = self._servers_own.__self__.server_state.connections  # type: ignore[attr-defined]
            unsent = {each.transport: each.transport.get_write_buffer_size() for each in connections}
        except AttributeError:  # another server
            return
        for transport, size in unsent.items():
            if size and size == before.get(transport):
                transport.abort()
        if unsent:
            self._loop.call_later(_STALL_TIME, self._cut_stalled, unsent)


def shut_down_on_exit(closable: Closable) -> None:
    """Goes ahead of the server's signal handlers. Without any, a signal ends the process anyway."""
    if threading.current_thread() is not threading.main_thread():
        return
    for number in (signal.SIGINT, signal.SIGTERM):
        handler = signal.getsignal(number)
        if not callable(handler) or handler is signal.default_int_handler:
            continue
        if not isinstance(handler, _Handler):
            handler = _Handler(handler)
            signal.signal(number, handler)
        handler.closables.add(closable)
