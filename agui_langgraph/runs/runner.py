"""Admits runs: one at a time on a thread, and no more than the limits in all."""

import asyncio
import hashlib
import math
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from uuid import uuid4

import anyio
from ag_ui.core import RunAgentInput

from agui_langgraph.log.entries import RunInfo
from agui_langgraph.log.feeds import Feed
from agui_langgraph.log.run_log import RunLog
from agui_langgraph.log.store import MemoryStore, Store, ThreadBusyError
from agui_langgraph.protocol.errors import RequestError, logger, run_error, shutting_down, thread_deleted
from agui_langgraph.protocol.events import Terminal
from agui_langgraph.protocol.forwarded import forwarded_props
from agui_langgraph.protocol.jsonable import encode
from agui_langgraph.runs.lifecycle import Lifecycle, stopping_time
from agui_langgraph.runs.metrics import Meter, RunMetrics
from agui_langgraph.runs.reports import Reports
from agui_langgraph.runs.source import RunSource
from agui_langgraph.served.caller import Caller

# How many seconds a busy thread is tried again before the request is refused. A new message can overtake the
# disconnect or the cancel request that the same client sent just before it.
_STOP_IN_FLIGHT = 0.3
_POLL_INTERVAL = 0.02


class Runner:
    def __init__(
        self,
        source: RunSource,
        *,
        store: Store | None = None,
        on_run_end: Callable[[RunMetrics], object] | None = None,
    ) -> None:
        self.source = source
        self.name, self.settings, self.limits = source.name, source.settings, source.settings.limits
        self.store: Store = store or MemoryStore()
        self.store.open(self.limits)
        self._reports = Reports(on_run_end, self.limits) if on_run_end else None
        # Every admitted run, including those that wait in line or are being planned.
        self._runs: dict[RunLog, Lifecycle] = {}
        self._runs_by_caller: Counter[str | None] = Counter()
        self._drain: asyncio.Task[None] | None = None

    async def start(
        self,
        request: RunAgentInput,
        caller: Caller,
        *,
        resumable: bool = False,
        unattended: bool = False,
        fingerprint: str | None = None,
    ) -> RunLog:
        """The log of a new run, or of the one that the same request began.

        The graph waits for a first reader and stops when the last has left, unless the run is `unattended`.
        If the run has to wait for its thread, its log has not begun, and any refusal will be its last event.
        """
        self.check_ids(threadId=request.thread_id, runId=request.run_id)
        self.check_ids(**{f"messages.{n}.id": message.id for n, message in enumerate(request.messages)})
        fingerprint = fingerprint or hashlib.sha256(encode(request.model_dump())).hexdigest()
        key, version = caller.thread_key(request.thread_id), request.protocol_version
        info = RunInfo(key, request.thread_id, request.run_id, fingerprint, version, resumable)
        meter = Meter(info, caller.id, self.name) if self._reports else None
        log = RunLog(info, self.limits, meter.observe if meter else None)
        may_wait = self.settings.on_busy != "reject" and not _continues_a_run(request)
        if (claimed := await self._claim(log, self.limits.queued_runs if may_wait else 0)) is not log:
            return claimed
        lifecycle = Lifecycle(request, caller, log, self.source, self.store)
        try:
            self._admit(lifecycle)
            if log.control.has_thread.done():
                await lifecycle.begin()
            elif self.settings.on_busy == "replace":
                await self.store.cancel_ahead(log)
        except BaseException as error:
            self._forget(log)
            await lifecycle.withdraw(error)
            raise
        if unattended:
            log.control.opened.set()
        else:
            log.control.require_clients(self.limits.grace_period if resumable else 0)
        lifecycle.task = asyncio.create_task(self._complete(lifecycle, meter))
        return log

    async def follow(self, caller: Caller, thread_id: str) -> Feed:
        """The thread's runs from now on. The caller must end the feed."""
        self.check_ids(threadId=thread_id)
        feed = await self.store.follow(caller.thread_key(thread_id))
        try:
            # Checked after the feed exists, so that a deletion or a drain is either seen here or ends it.
            await self.source.before_follow(caller, thread_id)
            self._refuse_if_draining()
        except BaseException:
            feed.end()
            raise
        return feed

    async def delete_thread(
        self, caller: Caller, thread_id: str, delete: Callable[[], Awaitable[object]]
    ) -> None:
        """Stop the thread's runs anywhere, await `delete()` while none can start, then remove the logs."""
        self.check_ids(threadId=thread_id)
        # A log with no run id, which takes the thread as a run would and so keeps runs off it.
        hold = RunLog(RunInfo(caller.thread_key(thread_id), thread_id, "", uuid4().hex), self.limits)
        await self.store.claim(hold, most_waiting=math.inf)
        try:
            if not hold.control.has_thread.done():
                await self.store.cancel_ahead(hold)
                # Long enough for a dead worker's lease to run out, too.
                await asyncio.wait([hold.control.has_thread], timeout=stopping_time(self.limits) + 10)
            if not hold.control.has_thread.done():
                raise RequestError(409, "thread_busy", "The thread's run has not stopped yet. Try again.")
            await delete()
            await self.store.purge(hold.info.thread_key)
        finally:
            with anyio.CancelScope(shield=True):
                await self.store.release(hold, keep=False)
            hold.end(thread_deleted().as_run_error())

    def check_ids(self, **ids: str) -> None:
        for field, value in ids.items():
            if not 0 < len(value) <= self.limits.id_length or not value.isprintable():
                message = f"{field}: must be 1 to {self.limits.id_length} printable characters."
                raise RequestError(422, "invalid_id", message, field=field)

    async def stopped(self, log: RunLog) -> None:
        """Wait for a run that was asked to stop. Cancelling the wait does not reach the run."""
        if log.control.stop_reason and log in self._runs:
            with anyio.CancelScope(shield=True):
                await asyncio.wait([log.control.closed], timeout=stopping_time(self.limits))

    # Shutting down

    @property
    def is_draining(self) -> bool:
        return self._drain is not None

    def drain(self, time_limit: float = math.inf) -> asyncio.Task[None]:
        """Refuse new runs until `resume`. The task ends when the others have, within about `time_limit`."""
        if self._drain is None:
            self._drain = asyncio.create_task(self._let_runs_end(time_limit))
            self.store.end_feeds()
        return self._drain

    def stop_all(self) -> None:
        for log in self._runs:
            log.control.stop("shutdown")

    def resume(self) -> None:
        """Accept runs again after a drain, for a process that outlives its server, such as a test."""
        if self._drain:
            self._drain.cancel()
        self._drain = None
        self.store.relay(True)

    async def aclose(self) -> None:
        if self._drain:
            await asyncio.wait([self._drain])
        self.stop_all()
        await self._until_idle(stopping_time(self.limits))
        await self.store.aclose()
        if self._reports:
            await self._reports.drain()

    async def _let_runs_end(self, time_limit: float) -> None:
        """Wait for the runs, then ask them to stop at their next checkpoint, then cancel them."""
        if self._runs:
            logger.warning("Letting %d run(s) finish before exiting: see Limits.drain_time.", len(self._runs))
        await self._until_idle(min(self.limits.drain_time, time_limit / 2))
        for log in self._runs:
            log.control.wind_down()
        await self._until_idle(min(self.limits.stop_time, time_limit / 4))
        self.stop_all()
        await self._until_idle(stopping_time(self.limits))
        self.store.relay(False)

    async def _until_idle(self, seconds: float) -> None:
        if ends := [log.control.closed for log in self._runs]:
            await asyncio.wait(ends, timeout=seconds)

    # One run

    async def _claim(self, log: RunLog, most_waiting: int) -> RunLog:
        began = time.monotonic()
        while True:
            try:
                return await self.store.claim(log, most_waiting=most_waiting)
            except ThreadBusyError as busy:
                patience = _STOP_IN_FLIGHT + (stopping_time(self.limits) if busy.stopping else 0)
                if time.monotonic() - began > patience:
                    message = (
                        "The thread has as many messages waiting as Limits.queued_runs allows."
                        if most_waiting
                        else "The thread has a run in progress. Wait for it, or cancel it."
                    )
                    raise RequestError(409, "thread_busy", message) from None
            await asyncio.sleep(_POLL_INTERVAL)

    def _admit(self, lifecycle: Lifecycle) -> None:
        self._refuse_if_draining()
        caller_id = lifecycle.caller.id
        if caller_id and self._runs_by_caller[caller_id] >= self.limits.runs_per_caller:
            raise RequestError(
                429, "too_many_runs", "You have as many runs as Limits.runs_per_caller allows."
            )
        if len(self._runs) >= self.limits.concurrent_runs:
            raise RequestError(
                503, "too_many_runs", "The server has as many runs as Limits.concurrent_runs allows."
            )
        self._runs[lifecycle.log] = lifecycle
        self._runs_by_caller[caller_id] += 1

    def _forget(self, log: RunLog) -> None:
        if lifecycle := self._runs.pop(log, None):
            self._runs_by_caller[lifecycle.caller.id] -= 1
            if not self._runs_by_caller[lifecycle.caller.id]:
                del self._runs_by_caller[lifecycle.caller.id]

    def _refuse_if_draining(self) -> None:
        if self.is_draining:
            raise shutting_down()

    async def _complete(self, lifecycle: Lifecycle, meter: Meter | None) -> None:
        log, reports = lifecycle.log, self._reports
        terminal: Terminal = run_error("run_lost", "The run ended without a result.", retryable=True)
        with reports.around(meter) if reports and meter else nullcontext():
            try:
                terminal = await lifecycle.complete(meter)
            finally:
                # Freed first, so that a client that answers the last event at once never meets a busy thread.
                await self.store.release(log, keep=True)
                self._forget(log)
                log.end(terminal)
                if reports and meter:
                    reports.send(meter.finish(terminal, log))


def _continues_a_run(request: RunAgentInput) -> bool:
    """Whether the request is an answer to an interrupt, or a retry.

    Those never queue behind a run or replace it. If one is sent twice, the run in its way is its own.
    """
    props = forwarded_props(request)
    is_answer = any(entry.status != "cancelled" for entry in request.resume or ())
    return bool(is_answer or props.get("command") or props.get("intent") == "retry")
