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
        self._servers_own(number, frame)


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
