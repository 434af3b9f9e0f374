"""The task that owns a run: it starts the graph, stops it when asked, and always ends the log."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import aclosing
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager
from langchain_core.runnables import RunnableConfig
from langgraph.runtime import RunControl

from agui_langgraph import copilotkit
from agui_langgraph.errors import logger
from agui_langgraph.frontend import ServedRun, served_run
from agui_langgraph.jsonable import Json
from agui_langgraph.options import Caller
from agui_langgraph.runs import ending, tap
from agui_langgraph.runs.base import BaseRun
from agui_langgraph.runs.callbacks import RunCallbacks
from agui_langgraph.runs.gate import Gate
from agui_langgraph.runs.log import RunLog
from agui_langgraph.runs.marker import Marker
from agui_langgraph.snapshots import correction, differs
from agui_langgraph.threads.turn import Turn
from agui_langgraph.transcript import Transcript
from agui_langgraph.translate.output import Output
from agui_langgraph.translate.translator import STREAM_OPTIONS, Translator


class Run(BaseRun):
    def __init__(self, turn: Turn, caller: Caller, log: RunLog) -> None:
        super().__init__(log, Transcript(turn.shown, turn.state))
        self._turn = turn
        self._caller = caller
        thread = turn.thread
        self._output = Output(self.view, thread.journal, thread.reporter, log.append)
        self._output.handled.update(str(message.id) for message in turn.given)
        self._gate = Gate()
        self._marker = Marker(turn.given)
        self._translator = Translator(thread.served, self._output, self._marker.mark_for)
        self._control = RunControl()
        self._graph: asyncio.Task[None] | None = None
        self._stopped = asyncio.get_running_loop().create_future()
        log.on_pressure = self._gate.pause

    def _corrections(self) -> Iterator[Json]:
        turn = self._turn
        if differs(turn.sent, turn.shown):
            yield from correction(turn.sent, turn.shown, turn.thread.transcript)
        held, visible = turn.request.state, turn.thread.served.visible
        if visible and (
            not isinstance(held, dict) or {key: held[key] for key in visible if key in held} != turn.state
        ):
            yield {"type": "STATE_SNAPSHOT", "snapshot": turn.state}

    async def _produce(self) -> Json:
        turn = self._turn
        try:
            if not turn.runs:
                return ending.at_rest(turn, turn.base, turn.shown)
            error = await self._run_graph()
            return await ending.Ending(turn, self._translator, self._output, self._log, error).conclude()
        except Exception as error:
            return ending.failure(error, turn.thread.reporter)

    async def _run_graph(self) -> BaseException | None:
        if not self._log.stop_reason:
            await self._log.opened.wait()
        if self._log.stop_reason:
            if not self._turn.has_input or not self._turn.thread.served.checkpointer:
                return asyncio.CancelledError()
            self._gate.open_for_good(stop=True)
        self._graph = graph = asyncio.create_task(self._consume())
        await asyncio.wait([graph, self._stopped], return_when=asyncio.FIRST_COMPLETED)
        if not graph.done():
            await asyncio.wait([graph], timeout=self._log.limits.stop_time)
        if not graph.done():
            logger.warning("Run %r did not stop within Limits.stop_time.", self._log.info.run_id)
            self._cancel_graph()
        error = graph.exception() if graph.done() and not graph.cancelled() else asyncio.CancelledError()
        # Threads that a failed graph left behind stop too. After a good run, background work goes on.
        self._gate.open_for_good(stop=error is not None)
        return error

    async def _consume(self) -> None:
        turn, gate, watchdog, feed = self._turn, self._gate, self._watchdog, self._translator.feed
        frontend = copilotkit.properties(turn.request)
        served_run.set(ServedRun(frontend["actions"], frontend["context"], turn.action, self._post))
        config = self._config(frontend)
        events: Any = turn.thread.served.graph.astream_events(
            turn.input,
            config,
            version="v2",
            context=self._caller.context,
            control=self._control,
            **STREAM_OPTIONS,
        )
        async with aclosing(events):
            async for event in events:
                gate.waiting_since, watchdog.last_event = 0, time.monotonic()
                feed(event)

    def _post(self, name: str, value: Any) -> None:
        self._gate.pass_through()
        tap.post(name, value)

    def _config(self, frontend: Json) -> RunnableConfig:
        config = self._turn.thread.config(self._turn.base.id if self._turn.forks else None)
        config["configurable"].setdefault("copilotkit", frontend)
        config.setdefault("recursion_limit", self._turn.thread.served.recursion_limit)
        own = config.get("callbacks") or []
        handlers: list[BaseCallbackHandler] = [RunCallbacks(self._gate, self._marker)]
        handlers += own.handlers if isinstance(own, BaseCallbackManager) else own
        config["callbacks"] = tap.Tap(handlers, list(handlers))
        return config

    def _stop(self) -> None:
        self._stopped.set_result(None)
        self._log.opened.set()
        self._gate.open_for_good(stop=True)
        # Until then the gate ends the graph at its first node, once the input is stored.
        if self._gate.has_begun:
            self._cancel_graph()

    def _cancel_graph(self) -> None:
        # Exactly once: a second would cut LangGraph's clean-up short and leave its tasks running.
        if self._graph and not self._control.drain_requested:
            # Blocking code can see this as `runtime.drain_requested`.
            self._control.request_drain()
            self._graph.cancel()
