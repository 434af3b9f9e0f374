"""One request's way from claiming its thread to its terminal event."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio
from ag_ui.core import RunAgentInput

from agui_langgraph.log.control import Control
from agui_langgraph.log.run_log import RunLog
from agui_langgraph.log.store import Store
from agui_langgraph.protocol.errors import RequestError, logger, run_error, shutting_down
from agui_langgraph.protocol.events import RunError, Terminal
from agui_langgraph.protocol.limits import Limits
from agui_langgraph.protocol.pacing import pause_if_long
from agui_langgraph.protocol.transcript import open_calls
from agui_langgraph.runs.base import BaseRun, stop_error
from agui_langgraph.runs.metrics import Meter
from agui_langgraph.runs.source import RunSource
from agui_langgraph.served.caller import Caller
from agui_langgraph.served.checkpointer import CheckpointerError

# However short `Limits.stop_time` is, a stopped run has this long to save its thread.
_LEAST_SAVING_TIME = 2


def saving_time(limits: Limits) -> float:
    return max(limits.stop_time, _LEAST_SAVING_TIME)


def stopping_time(limits: Limits) -> float:
    """The longest that a stopped run keeps its thread: the graph's clean-up, saving, and listing."""
    return limits.stop_time + 2 * saving_time(limits)


class Lifecycle:
    """`begin` plans the run, at once if its thread is free. `complete` does the rest in the run's task."""

    def __init__(
        self, request: RunAgentInput, caller: Caller, log: RunLog, source: RunSource, store: Store
    ) -> None:
        self.caller = caller
        self.log = log
        self._run: BaseRun | None = None
        # Kept here, as the event loop holds its tasks only weakly.
        self.task: asyncio.Task[None] | None = None
        self._request = request
        self._source = source
        self._store = store
        self._saving_time = saving_time(log.limits)

    async def begin(self) -> BaseRun:
        """Plan the run, which has its thread, and write its first events. Raises `RequestError`."""
        request, caller, log = self._request, self.caller, self.log
        try:
            async with _bounded_once_stopped(log.control, self._saving_time):
                run = await self._source.prepare(request, caller, log)
            async with pause_if_long():
                run.begin()
                self._store.announce(log)
        except BaseException:
            with anyio.CancelScope(shield=True):
                await self._tell_source(None)
            raise
        self._run = run
        return run

    async def withdraw(self, error: BaseException) -> None:
        """Give up the thread for a request that was refused, and keep no log of it."""
        try:
            with anyio.CancelScope(shield=True):
                await self._store.release(self.log, keep=False)
        finally:
            # A repeat of the request may be reading already.
            self.log.end(_refusal(error))

    async def complete(self, meter: Meter | None) -> Terminal:
        """Wait for the thread if need be, run to the end, and return the terminal event."""
        if (run := self._run) is None:
            if not await self._wait_in_line():
                return self._left_the_line()
            try:
                run = await self.begin()
            except Exception as error:
                if not isinstance(error, RequestError):
                    logger.exception("Run %r did not start.", self.log.info.run_id)
                return _refusal(error)
        if meter:
            meter.know_calls(open_calls(run.view.messages()))
        try:
            async with _bounded_once_stopped(self.log.control, self.log.limits.stop_time + self._saving_time):
                terminal = await run.finish()
        except RequestError as error:
            terminal = _refusal(error)
        await self._tell_source(terminal)
        return terminal

    async def _wait_in_line(self) -> bool:
        """Wait until the thread is free or the run is stopped. Returns whether the run should begin."""
        control = self.log.control
        await asyncio.wait(
            [control.has_thread, control.stopped, control.winding_down], return_when=asyncio.FIRST_COMPLETED
        )
        if control.stop_reason == "cancelled" and self._source.settings.on_busy == "replace":
            # A replaced message is still part of the conversation, so it takes its turn and stops at once.
            await asyncio.wait([control.has_thread], timeout=stopping_time(self.log.limits))
            return control.has_thread.done()
        return not (control.stop_reason or control.winding_down.done())

    def _left_the_line(self) -> Terminal:
        if cause := stop_error(self.log.control.stop_reason or "shutdown"):
            return run_error("not_started", f"{cause['message']} Send the message again.", retryable=True)
        return self.log.info.finished({"type": "cancelled"})

    async def _tell_source(self, terminal: Terminal | None) -> None:
        try:
            async with _bounded_once_stopped(self.log.control, self._saving_time):
                await self._source.after_run(self._request, self.caller, terminal)
        except RequestError:
            pass  # already logged, and the run's own result stands
        except Exception:
            logger.exception("The end of run %r could not be noted.", self.log.info.run_id)


def _refusal(error: BaseException) -> RunError:
    if not isinstance(error, RequestError):
        return run_error("not_started", "The run did not start.", retryable=True)
    return error.as_run_error()


@asynccontextmanager
async def _bounded_once_stopped(control: Control, seconds: float) -> AsyncIterator[None]:
    """Time the block out this many seconds after the run is asked to stop.

    The wait for the graph has its own bound, so a time-out here means that the checkpointer is stuck.
    """
    loop, is_inside = asyncio.get_running_loop(), True

    def start_counting(_: object) -> None:
        if is_inside:
            timeout.reschedule(loop.time() + seconds)

    try:
        async with asyncio.timeout(None) as timeout:
            control.stopped.add_done_callback(start_counting)
            yield
    except TimeoutError:
        if not timeout.expired():
            raise
        logger.error("The checkpointer did not answer a run that was asked to stop.")
        # A client that is told of a shutdown carries the run on through another worker.
        raise (shutting_down() if control.stop_reason == "shutdown" else CheckpointerError()) from None
    finally:
        is_inside = False
        control.stopped.remove_done_callback(start_counting)
