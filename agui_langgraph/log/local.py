"""The logs of this worker's own runs, kept within `Limits.total_log_bytes` and `Limits.retention`."""

import asyncio
import time
from collections.abc import Callable
from contextvars import Context
from itertools import takewhile
from typing import NamedTuple

from agui_langgraph.log.entries import RunInfo
from agui_langgraph.log.run_log import RunLog
from agui_langgraph.protocol.limits import Limits


class _Kept(NamedTuple):
    size: int
    expires_at: float


class LocalLogs:
    """Live logs, whose runs are going on or waiting, get half of the memory. Finished ones get the rest."""

    def __init__(self, limits: Limits, on_forget: Callable[[RunLog, bool], None] | None = None) -> None:
        """`on_forget` is told of each finished log that goes, and whether that is to make room."""
        self.limits = limits
        self._on_forget = on_forget
        # By thread, in the order that they came.
        self._live: dict[str, list[RunLog]] = {}
        self._finished: dict[str, list[RunLog]] = {}
        self._allowance = 0
        # The finished logs, oldest first.
        self._kept: dict[RunLog, _Kept] = {}
        self._kept_bytes = 0
        # One timer, for the oldest log. A timer for each would slow down all of the event loop's timers.
        self._expiry: asyncio.TimerHandle | None = None

    def add(self, log: RunLog) -> None:
        if finished := self._finished.get(log.info.thread_key):
            log.comes_after(finished[-1])
        self._live.setdefault(log.info.thread_key, []).append(log)
        self._share_memory()
        log.allow(self._allowance)

    def finish(self, log: RunLog, *, keep: bool) -> None:
        _remove(self._live, log)
        self._share_memory()
        if not keep:
            return
        self._finished.setdefault(log.info.thread_key, []).append(log)
        self._kept[log] = _Kept(log.size, time.monotonic() + self.limits.retention)
        self._kept_bytes += log.size
        while self._kept_bytes > self.limits.total_log_bytes // 2:
            self._forget(next(iter(self._kept)), is_evicted=True)
        self._expire_later()

    def live(self, thread_key: str) -> list[RunLog]:
        return list(self._live.get(thread_key, ()))

    def holder(self, thread_key: str) -> RunLog | None:
        return next((log for log in self.live(thread_key) if log.control.has_thread.done()), None)

    def running(self, thread_key: str, run_id: str) -> RunLog | None:
        return next((log for log in self.live(thread_key) if log.info.run_id == run_id), None)

    def finished(self, thread_key: str, run_id: str) -> RunLog | None:
        """The last to finish, if several had this id."""
        logs = reversed(self._finished.get(thread_key, ()))
        return next((log for log in logs if log.info.run_id == run_id), None)

    def repeated(self, info: RunInfo) -> RunLog | None:
        """The run that the same request began."""
        logs = (*self._live.get(info.thread_key, ()), *self._finished.get(info.thread_key, ()))
        return next((log for log in logs if log.info.fingerprint == info.fingerprint), None)

    def forget_thread(self, thread_key: str) -> None:
        for log in list(self._finished.get(thread_key, ())):
            self._forget(log)

    def forget_all(self) -> None:
        for log in list(self._kept):
            self._forget(log)
        self._expire_later()

    def _share_memory(self) -> None:
        # Memory is shared out by thread, since only one run of a thread writes at a time. The number of
        # shares is rounded up to a power of two, so that they seldom change.
        shares = 1 << max(len(self._live) - 1, 0).bit_length()
        allowance = min(self.limits.log_bytes, self.limits.total_log_bytes // 2 // shares)
        if allowance != self._allowance:
            self._allowance = allowance
            for logs in self._live.values():
                for log in logs:
                    log.allow(allowance)

    def _expire_later(self) -> None:
        if self._expiry:
            self._expiry.cancel()
        if oldest := next(iter(self._kept.values()), None):
            # An empty context, or the timer would keep the request's objects alive.
            self._expiry = asyncio.get_running_loop().call_later(
                oldest.expires_at - time.monotonic(), self._expire, context=Context()
            )

    def _expire(self) -> None:
        now = time.monotonic()
        for log in list(takewhile(lambda log: self._kept[log].expires_at <= now, self._kept)):
            self._forget(log)
        self._expire_later()

    def _forget(self, log: RunLog, is_evicted: bool = False) -> None:
        self._kept_bytes -= self._kept.pop(log).size
        _remove(self._finished, log)
        if self._on_forget:
            self._on_forget(log, is_evicted)


def _remove(by_thread: dict[str, list[RunLog]], log: RunLog) -> None:
    logs = by_thread[log.info.thread_key]
    logs.remove(log)
    if not logs:
        del by_thread[log.info.thread_key]
