"""Stops a run that has gone silent, or that has gone on too long."""

import asyncio
import time

from agui_langgraph.log.control import Control
from agui_langgraph.protocol.limits import Limits


class Watchdog:
    """Watches for as long as its `with` block lasts."""

    def __init__(self, control: Control, limits: Limits) -> None:
        # The run sets this for each of the graph's events.
        self.last_event = time.monotonic()
        self._control = control
        self._idle_time = limits.idle_time
        self._deadline = self.last_event + limits.total_time
        self._timer: asyncio.TimerHandle | None = None

    def __enter__(self) -> None:
        self._check()

    def __exit__(self, *_: object) -> None:
        if self._timer:
            self._timer.cancel()

    def _check(self) -> None:
        now = time.monotonic()
        # A graph that waits for its reader is not idle.
        if self._control.is_paused:
            self.last_event = now
        idle_at = self.last_event + self._idle_time
        if (left := min(idle_at, self._deadline) - now) > 0:
            self._timer = asyncio.get_running_loop().call_later(left, self._check)
        else:
            self._control.stop("idle_timeout" if idle_at < self._deadline else "total_timeout")
