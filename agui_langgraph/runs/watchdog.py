"""Stops a run that nobody reads, that has gone silent, or that has gone on too long."""

import asyncio
import time

from agui_langgraph.log.run_log import RunLog


class Watchdog:
    def __init__(self, log: RunLog) -> None:
        self.last_event = time.monotonic()
        self._log = log
        self._call_later = asyncio.get_running_loop().call_later
        self._deadline = self.last_event + log.limits.total_time
        self._timer = self._call_later(min(log.limits.idle_time, log.limits.total_time), self._check_time)
        self._grace: asyncio.TimerHandle | None = None

    def check_audience(self) -> None:
        log = self._log
        if log.clients:
            self._end_grace()
        elif not log.info.resumable:
            log.stop("cancelled")
        elif self._grace is None:
            self._grace = self._call_later(log.limits.grace_period, log.stop, "cancelled")

    def close(self) -> None:
        self._timer.cancel()
        self._end_grace()

    def _end_grace(self) -> None:
        if self._grace:
            self._grace.cancel()
            self._grace = None

    def _check_time(self) -> None:
        now = time.monotonic()
        # A graph that waits for its reader is not idle.
        if self._log.is_full:
            self.last_event = now
        idle_at = self.last_event + self._log.limits.idle_time
        if (left := min(idle_at, self._deadline) - now) > 0:
            self._timer = self._call_later(left, self._check_time)
        else:
            self._log.stop("idle_timeout" if idle_at < self._deadline else "total_timeout")
