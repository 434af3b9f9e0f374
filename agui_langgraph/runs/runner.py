"""Admits runs: one at a time on a thread, and no more than the limit in all."""

import asyncio
import hashlib
import time
from collections.abc import Callable

import anyio
from ag_ui.core import RunAgentInput

from agui_langgraph.log.entries import RunInfo
from agui_langgraph.log.run_log import RunLog
from agui_langgraph.log.store import MemoryStore, Store, ThreadBusyError
from agui_langgraph.protocol.errors import RequestError, run_error
from agui_langgraph.protocol.jsonable import Json, encode
from agui_langgraph.protocol.transcript import open_calls
from agui_langgraph.runs.base import BaseRun
from agui_langgraph.runs.metrics import Meter, RunMetrics
from agui_langgraph.runs.reports import Reports
from agui_langgraph.runs.run import Run
from agui_langgraph.served.caller import Caller
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.threads.plan import plan_turn
from agui_langgraph.threads.reading import read_history
from agui_langgraph.threads.thread import Thread

# A new message can overtake the disconnect or the cancel request that was sent just before it.
_STOP_IN_FLIGHT = 0.3
_CLAIM_INTERVAL = 0.02


class Runner:
    def __init__(
        self,
        served: ServedGraph,
        *,
        store: Store | None = None,
        on_run_end: Callable[[RunMetrics], object] | None = None,
    ) -> None:
        self.served = served
        self.limits = served.settings.limits
        self.store: Store = store or MemoryStore()
        self.store.limits = self.limits
        self._reports = Reports(on_run_end, self.limits) if on_run_end else None
        # A run has no task while its turn is being planned.
        self._runs: dict[RunLog, asyncio.Task[None] | None] = {}
        self._shutting_down = False

    async def start(self, request: RunAgentInput, caller: Caller, *, resumable: bool = False) -> RunLog:
        """The log of a new run, or of the one that the same request began. The graph waits for a reader."""
        self.check_ids(threadId=request.thread_id, runId=request.run_id)
        self.check_ids(**{f"messages.{n}.id": message.id for n, message in enumerate(request.messages)})
        fingerprint = hashlib.sha256(encode(request.model_dump())).hexdigest()
        key, version = caller.thread_key(request.thread_id), request.protocol_version
        info = RunInfo(key, request.thread_id, request.run_id, fingerprint, version, resumable)
        log = RunLog(info, self.limits)
        meter = Meter(log, caller.id) if self._reports else None
        if (claimed := await self._claim(log)) is not log:
            return claimed
        try:
            self._admit(log)
            run = await self.prepare(request, caller, log)
            run.begin()
        except BaseException as error:
            await self._withdraw(log, error)
            raise
        if meter:
            meter.know_calls(open_calls(run.view.messages()))
        self._runs[log] = asyncio.create_task(self._complete(run, log, meter))
        return log

    async def prepare(self, request: RunAgentInput, caller: Caller, log: RunLog) -> BaseRun:
        """The run for a request that has its thread. Raises `RequestError`."""
        return Run(await plan_turn(Thread(self.served, caller, request.thread_id), request), caller, log)

    async def read_thread(self, caller: Caller, thread_id: str) -> Json:
        self.check_ids(threadId=thread_id)
        thread = Thread(self.served, caller, thread_id)
        log = await self.store.active(thread.key)
        found: Json = {"threadId": thread_id, "activeRun": log and {"runId": log.info.run_id}}
        if log and log.base:
            view = log.base.view()
            return {**found, "messages": view["messages"], "state": view["state"], "interrupts": []}
        return found | await read_history(thread)

    def check_ids(self, **ids: str) -> None:
        for field, value in ids.items():
            if not 0 < len(value) <= self.limits.id_length or not value.isprintable():
                message = f"{field}: must be 1 to {self.limits.id_length} printable characters."
                raise RequestError(422, "invalid_id", message, field=field)

    async def stopped(self, log: RunLog) -> None:
        """Wait for a run that was asked to stop. Cancelling the wait does not reach the run."""
        if log.stop_reason and (task := self._runs.get(log)):
            with anyio.CancelScope(shield=True):
                await asyncio.wait([task], timeout=2 * self.limits.stop_time)

    def shut_down(self) -> None:
        self._shutting_down = True
        self._stop_all()
        self.store.shut_down()

    async def aclose(self) -> None:
        self._stop_all()
        await asyncio.gather(*(self.stopped(log) for log in self._runs))
        await self.store.aclose()
        if self._reports:
            await self._reports.drain()

    def _stop_all(self) -> None:
        for log in list(self._runs):
            log.stop("shutdown")

    async def _claim(self, log: RunLog) -> RunLog:
        began = time.monotonic()
        while True:
            try:
                return await self.store.claim(log)
            except ThreadBusyError as busy:
                if time.monotonic() - began > _STOP_IN_FLIGHT + busy.stopping * 2 * self.limits.stop_time:
                    message = "The thread has a run in progress. Wait for it, or cancel it."
                    raise RequestError(409, "thread_busy", message) from None
            await asyncio.sleep(_CLAIM_INTERVAL)

    def _admit(self, log: RunLog) -> None:
        if self._shutting_down:
            raise RequestError(503, "shutdown", "The server is shutting down.")
        if len(self._runs) >= self.limits.concurrent_runs:
            raise RequestError(
                503, "too_many_runs", "The server has as many runs as Limits.concurrent_runs allows."
            )
        self._runs[log] = None

    async def _withdraw(self, log: RunLog, error: BaseException) -> None:
        self._runs.pop(log, None)
        log.detach()
        if not isinstance(error, RequestError):
            error = RequestError(503, "not_started", "The run did not start.")
        try:
            with anyio.CancelScope(shield=True):
                await self.store.release(log, keep=False)
        finally:
            # A repeat of the request may be reading already.
            log.append(run_error(error.code, str(error), retryable=error.retryable))

    async def _complete(self, run: BaseRun, log: RunLog, meter: Meter | None) -> None:
        terminal = run_error("run_lost", "The run ended without a result.", retryable=True)
        try:
            terminal = await run.finish()
        finally:
            # Freed first, so that a client that answers the terminal event at once never meets a busy thread.
            await self.store.release(log, keep=True)
            del self._runs[log]
            log.append(terminal)
            if self._reports and meter:
                self._reports.send(meter.finish(terminal))
