"""Runs the graph in a task of its own, and stops it cleanly when asked."""

import asyncio
import time
from asyncio import FIRST_COMPLETED
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

from ag_ui.core import RunAgentInput
from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.schema import StreamEvent
from langgraph.errors import GraphDrained
from langgraph.runtime import RunControl

from agui_langgraph.log.run_log import RunLog
from agui_langgraph.protocol.errors import logger
from agui_langgraph.runs.callbacks import RunCallbacks
from agui_langgraph.runs.gate import Gate
from agui_langgraph.runs.reply_marks import ReplyMarks
from agui_langgraph.runs.watchdog import Watchdog
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.ui.actions import Action
from agui_langgraph.ui.current import ServedRun, served_run
from agui_langgraph.upstream import copilotkit, tap
from agui_langgraph.upstream.chunks import STREAM_OPTIONS
from agui_langgraph.upstream.writer import writing_events


@dataclass(frozen=True, kw_only=True)
class Invocation:
    """What the graph is called with."""

    request: RunAgentInput
    input: Any
    config: RunnableConfig
    context: Any
    action: Action | None
    # Whether the graph must store its input even if the run is stopped before it begins.
    must_store_input: bool


class Execution:
    def __init__(self, served: ServedGraph, log: RunLog, watchdog: Watchdog, marks: ReplyMarks) -> None:
        self._served = served
        self._log = log
        self._watchdog = watchdog
        self._marks = marks
        self._gate = Gate(log.control)
        self._graph_control = RunControl()
        self._is_cancelled = False

    async def run(self, call: Invocation, feed: Callable[[StreamEvent], None]) -> BaseException | None:
        """Give `feed` each of the graph's events. Returns what cut the graph short, if anything did."""
        control = self._log.control
        await control.opened.wait()
        if control.stop_reason:
            if not call.must_store_input:
                return asyncio.CancelledError()
            self._gate.stop_pausing(cancel=True)
        graph = asyncio.create_task(self._consume(call, feed))
        await asyncio.wait([graph, control.stopped, control.winding_down], return_when=FIRST_COMPLETED)
        if not graph.done() and not control.stop_reason:
            # LangGraph finishes the step that it is in, saves it, and raises GraphDrained.
            self._graph_control.request_drain()
            await asyncio.wait([graph, control.stopped], return_when=FIRST_COMPLETED)
        if not graph.done():
            await self._stop(graph)
        error = graph.exception() if graph.done() and not graph.cancelled() else asyncio.CancelledError()
        if isinstance(error, GraphDrained) and control.winding_down.done():
            control.stop("shutdown")
        # Threads that a failed graph left behind stop too. After a good run, background work goes on.
        self._gate.stop_pausing(cancel=error is not None)
        return error

    async def _consume(self, call: Invocation, feed: Callable[[StreamEvent], None]) -> None:
        gate, watchdog = self._gate, self._watchdog
        served_run.set(ServedRun.of(call.request, call.action, self._post))
        config = self._config(call)
        events: Any = self._served.graph.astream_events(
            call.input,
            config,
            version="v2",
            context=call.context,
            control=self._graph_control,
            **STREAM_OPTIONS,
        )
        async with aclosing(events):
            async for event in events:
                gate.waiting_since, watchdog.last_event = 0, time.monotonic()
                feed(event)

    def _post(self, name: str, value: Any) -> None:
        self._gate.pass_through()
        tap.post(name, value)

    def _config(self, call: Invocation) -> RunnableConfig:
        config = call.config
        config["configurable"].setdefault("copilotkit", copilotkit.config_for(call.request))
        config.setdefault("recursion_limit", self._served.recursion_limit)
        own = config.get("callbacks") or []
        handlers: list[BaseCallbackHandler] = [RunCallbacks(self._gate, self._marks)]
        handlers += own.handlers if isinstance(own, BaseCallbackManager) else own
        config["callbacks"] = tap.Tap(handlers, list(handlers))
        return writing_events(self._served.graph, config)

    async def _stop(self, graph: asyncio.Task[None]) -> None:
        self._gate.stop_pausing(cancel=True)
        # A graph that has not reached its first node is left to store its input. The gate then stops it.
        if self._gate.has_begun:
            self._cancel(graph)
        await asyncio.wait([graph], timeout=self._log.limits.stop_time)
        if not graph.done():
            logger.warning("Run %r did not stop within Limits.stop_time.", self._log.info.run_id)
            self._cancel(graph)
            # Fetch its error whenever it does end, or asyncio would log that nobody had.
            graph.add_done_callback(lambda _: graph.cancelled() or graph.exception())

    def _cancel(self, graph: asyncio.Task[None]) -> None:
        # Cancel only once: a second cancellation would cut LangGraph's clean-up short and leak its tasks.
        if not self._is_cancelled:
            self._is_cancelled = True
            # Blocking code can see this as `runtime.drain_requested`.
            self._graph_control.request_drain()
            graph.cancel(self._gate.cancellation())
            self._gate.expect_cancellation()
