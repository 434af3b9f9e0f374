"""Where runs are found: by thread while active, and by id for a while after."""

import asyncio
import time
from collections.abc import Callable
from contextvars import Context
from itertools import takewhile
from typing import NamedTuple, Protocol

from agui_langgraph.log.entries import RunInfo
from agui_langgraph.log.run_log import RunLog
from agui_langgraph.protocol.limits import Limits


class ThreadBusyError(Exception):
    def __init__(self, *, stopping: bool) -> None:
        # Whether the run in the way has been asked to stop.
        self.stopping = stopping


class Store(Protocol):
    """A store that cannot be reached raises `RequestError`, except from `release`."""

    # Set by the runner.
    limits: Limits

    async def claim(self, log: RunLog) -> RunLog:
        """Make this the thread's active run, or return the run that the same request began.

        Raises `ThreadBusyError`.
        """

    async def release(self, log: RunLog, *, keep: bool) -> None:
        """Free the thread. The terminal event follows at once. `keep` is false if the request was refused."""

    async def find(self, thread_key: str, run_id: str) -> RunLog | None: ...

    async def active(self, thread_key: str) -> RunLog | None: ...

    async def cancel(self, thread_key: str, run_id: str) -> bool:
        """Ask a run to stop, and say whether it was still going."""

    def shut_down(self) -> None:
        """End the streams that follow other workers' runs."""

    async def aclose(self) -> None: ...


class _Kept(NamedTuple):
    log: RunLog
    size: int
    expires_at: float


class MemoryStore:
    """For one worker. Active and finished logs each get half of `Limits.total_log_bytes`."""

    def __init__(self, on_forget: Callable[[RunLog, bool], None] | None = None) -> None:
        """`on_forget` is told of each finished log that goes, and whether that is to make room."""
        self.limits = Limits()
        self._on_forget = on_forget
        self._active: dict[str, RunLog] = {}
        self._allowance = 0
        # By thread and fingerprint, oldest first.
        self._finished: dict[tuple[str, str], _Kept] = {}
        self._finished_bytes = 0
        # For the oldest only: every timer in the loop's heap slows all the others.
        self._expiry: asyncio.TimerHandle | None = None
        # By thread and run id, the last to finish.
        self._latest: dict[tuple[str, str], RunLog] = {}

    async def claim(self, log: RunLog) -> RunLog:
        if earlier := self.repeated(log.info):
            return earlier
        self._active[log.info.thread_key] = log
        self._share_memory()
        log.allow(self._allowance)
        return log

    def repeated(self, info: RunInfo) -> RunLog | None:
        """The run that the same request began. Raises `ThreadBusyError` if there is none, but another."""
        if kept := self._finished.get((info.thread_key, info.fingerprint)):
            return kept.log
        active = self._active.get(info.thread_key)
        if active and active.info.fingerprint != info.fingerprint:
            raise ThreadBusyError(stopping=active.stop_reason is not None)
        return active

    async def release(self, log: RunLog, *, keep: bool) -> None:
        info = log.info
        del self._active[info.thread_key]
        self._share_memory()
        if not keep:
            return
        expires_at = time.monotonic() + self.limits.retention
        self._finished[info.thread_key, info.fingerprint] = _Kept(log, log.size, expires_at)
        self._latest[info.thread_key, info.run_id] = log
        self._finished_bytes += log.size
        while self._finished_bytes > self.limits.total_log_bytes // 2:
            self._forget(next(iter(self._finished)), is_early=True)
        self._expire_later()

    async def find(self, thread_key: str, run_id: str) -> RunLog | None:
        return self.running(thread_key, run_id) or self._latest.get((thread_key, run_id))

    async def active(self, thread_key: str) -> RunLog | None:
        return self._active.get(thread_key)

    def running(self, thread_key: str, run_id: str) -> RunLog | None:
        log = self._active.get(thread_key)
        return log if log and log.info.run_id == run_id else None

    async def cancel(self, thread_key: str, run_id: str) -> bool:
        if log := self.running(thread_key, run_id):
            log.stop("cancelled")
        return log is not None

    def shut_down(self) -> None:
        """There are no other workers."""

    async def aclose(self) -> None:
        for key in list(self._finished):
            self._forget(key)
        self._expire_later()

    def _share_memory(self) -> None:
        # In powers of two, so that the shares seldom change.
        shares = 1 << max(len(self._active) - 1, 0).bit_length()
        allowance = min(self.limits.log_bytes, self.limits.total_log_bytes // 2 // shares)
        if allowance != self._allowance:
            self._allowance = allowance
            for log in self._active.values():
                log.allow(allowance)

    def _expire_later(self) -> None:
        if self._expiry:
            self._expiry.cancel()
        if oldest := next(iter(self._finished.values()), None):
            # An empty context, or the timer would keep the request's objects alive.
            self._expiry = asyncio.get_running_loop().call_later(
                oldest.expires_at - time.monotonic(), self._expire, context=Context()
            )

    def _expire(self) -> None:
        now = time.monotonic()
        for key in list(takewhile(lambda key: self._finished[key].expires_at <= now, self._finished)):
            self._forget(key)
        self._expire_later()

    def _forget(self, key: tuple[str, str], is_early: bool = False) -> None:
        log, size, _ = self._finished.pop(key)
        self._finished_bytes -= size
        if self._latest.get(address := (log.info.thread_key, log.info.run_id)) is log:
            del self._latest[address]
        if self._on_forget:
            self._on_forget(log, is_early)
