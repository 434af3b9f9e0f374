"""Where runs are found: by thread while active, and by id for a while after."""

import asyncio
from contextvars import Context
from typing import Protocol

from agui_langgraph.runs.log import RunLog


class ThreadBusyError(Exception):
    def __init__(self, *, stopping: bool) -> None:
        # Whether the run in the way has been asked to stop.
        self.stopping = stopping


class Store(Protocol):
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

    async def aclose(self) -> None: ...


class MemoryStore:
    """For one worker. Active and finished logs each get half of `Limits.total_log_bytes`."""

    def __init__(self) -> None:
        self._active: dict[str, RunLog] = {}
        # Oldest first, each with its size and its expiry.
        self._finished: dict[tuple[str, str], tuple[RunLog, int, asyncio.TimerHandle]] = {}
        self._finished_bytes = 0

    async def claim(self, log: RunLog) -> RunLog:
        info, limits = log.info, log.limits
        earlier = await self.find(info.thread_key, info.run_id)
        if earlier and earlier.info.fingerprint == info.fingerprint:
            return earlier
        if busy := self._active.get(info.thread_key):
            raise ThreadBusyError(stopping=busy.stop_reason is not None)
        self._active[info.thread_key] = log
        log.allowance = lambda: min(limits.log_bytes, limits.total_log_bytes // (2 * len(self._active) or 2))
        return log

    async def release(self, log: RunLog, *, keep: bool) -> None:
        del self._active[log.info.thread_key]
        if not keep:
            return
        key = (log.info.thread_key, log.info.run_id)
        self._forget(key)
        # An empty context, or the timer would keep the request's objects alive.
        expiry = asyncio.get_running_loop().call_later(
            log.limits.retention, self._forget, key, context=Context()
        )
        self._finished[key] = (log, log.size, expiry)
        self._finished_bytes += log.size
        while self._finished_bytes > log.limits.total_log_bytes // 2:
            self._forget(next(iter(self._finished)))

    async def find(self, thread_key: str, run_id: str) -> RunLog | None:
        active = self._active.get(thread_key)
        if active and active.info.run_id == run_id:
            return active
        kept = self._finished.get((thread_key, run_id))
        return kept[0] if kept else None

    async def active(self, thread_key: str) -> RunLog | None:
        return self._active.get(thread_key)

    async def cancel(self, thread_key: str, run_id: str) -> bool:
        log = self._active.get(thread_key)
        if log is None or log.info.run_id != run_id:
            return False
        log.stop("cancelled")
        return True

    async def aclose(self) -> None:
        for key in list(self._finished):
            self._forget(key)

    def _forget(self, key: tuple[str, str]) -> None:
        if kept := self._finished.pop(key, None):
            self._finished_bytes -= kept[1]
            kept[2].cancel()
