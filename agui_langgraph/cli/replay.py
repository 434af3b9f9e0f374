"""A runner that plays a recording in place of a graph, so that every route and dialect serves it."""

import asyncio
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field

from ag_ui.core import RunAgentInput
from langgraph.graph import START, MessagesState, StateGraph

from agui_langgraph.cli.recording import RecordedRun
from agui_langgraph.errors import run_error
from agui_langgraph.graph import ServedGraph
from agui_langgraph.jsonable import Json, present
from agui_langgraph.options import Caller, Settings
from agui_langgraph.runs.entries import TERMINAL, RunInfo
from agui_langgraph.runs.log import RunLog
from agui_langgraph.runs.runner import Runner
from agui_langgraph.runs.watchdog import Watchdog
from agui_langgraph.snapshots import correction, differs
from agui_langgraph.transcript import Transcript


@dataclass
class _Thread:
    next_run: int = 0
    view: Transcript = field(default_factory=Transcript)
    interrupts: list[Json] = field(default_factory=list)


class ReplayRunner(Runner):
    """Each request on a thread gets the next recorded run, and the first again after the last."""

    def __init__(self, runs: list[RecordedRun], *, instant: bool) -> None:
        idle = StateGraph(MessagesState).add_node("replay", lambda state: {}).add_edge(START, "replay")
        super().__init__(ServedGraph(idle.compile(name="replay"), Settings()))
        self._recorded = runs
        self._instant = instant
        self._threads: dict[str, _Thread] = {}

    async def start(self, request: RunAgentInput, caller: Caller, *, resumable: bool = False) -> RunLog:
        thread_id, run_id = request.thread_id, request.run_id
        self.check_ids(threadId=thread_id, runId=run_id)
        info = RunInfo(
            caller.thread_key(thread_id), thread_id, run_id, run_id, request.protocol_version, resumable
        )
        log = RunLog(info, self.limits)
        if (claimed := await self._claim(log)) is log:
            thread = self._threads.setdefault(info.thread_key, _Thread())
            playback = _Playback(self._recorded[thread.next_run], log, instant=self._instant)
            playback.begin(request, thread.view.messages())
            self._runs[log] = asyncio.create_task(self._play(playback, thread, log))
        return claimed

    async def read_thread(self, caller: Caller, thread_id: str) -> Json:
        found = await super().read_thread(caller, thread_id)
        thread = self._threads.get(caller.thread_key(thread_id))
        if thread and not found["activeRun"]:
            found.update(
                messages=thread.view.messages(), state=thread.view.state, interrupts=thread.interrupts
            )
        return found

    async def _play(self, playback: "_Playback", thread: _Thread, log: RunLog) -> None:
        terminal = await playback.finish()
        thread.view, thread.interrupts = playback.view, (terminal.get("outcome") or {}).get("interrupts", [])
        if not log.stop_reason:
            thread.next_run = (thread.next_run + 1) % len(self._recorded)
        await self.store.release(log, keep=True)
        del self._runs[log]
        log.append(terminal)


class _Playback:
    def __init__(self, run: RecordedRun, log: RunLog, *, instant: bool) -> None:
        self.view = view = run.opening_view()
        self._run = run
        self._log = log
        self._instant = instant
        self._ids = {"threadId": log.info.thread_id, "runId": log.info.run_id}
        self._stopped = asyncio.Event()
        self._watchdog = Watchdog(log)
        log.view = lambda: {"messages": view.messages(), "state": view.state, "begun": view.begun()}
        log.on_stop, log.on_audience = self._stopped.set, self._watchdog.check_audience

    def begin(self, request: RunAgentInput, shown_before: list[Json]) -> None:
        """Start the run, and give the client the conversation that the recorded one had."""
        log, wanted = self._log, self.view.messages()
        log.rebase()
        log.append(log.info.started())
        held = [message.model_dump(by_alias=True, exclude_none=True) for message in request.messages]
        if differs(held, wanted) or any(message["role"] == "activity" for message in shown_before):
            for event in correction(held, wanted, shown_before):
                log.append(event)
        if self.view.state != (request.state or {}):
            log.append({"type": "STATE_SNAPSHOT", "snapshot": self.view.state})

    async def finish(self) -> Json:
        """Send the events when they are due, and return the terminal one."""
        clock = asyncio.get_running_loop().time
        began, first = clock(), self._run.start.get("timestamp") or 0
        try:
            for event in self._run.events:
                offset = 0 if self._instant or not first else ((event.get("timestamp") or 0) - first) / 1000
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(began + offset):
                        await self._stopped.wait()
                if self._stopped.is_set():
                    return self._cancel()
                if event["type"] in TERMINAL:
                    return event | self._ids if event["type"] == "RUN_FINISHED" else event
                self._send(event)
            return run_error("recording_incomplete", "The recording ends here.", retryable=False)
        finally:
            self._watchdog.close()
            self._log.detach()

    def _send(self, event: Json) -> None:
        self.view.apply(deepcopy(event))
        self._log.append({key: value for key, value in event.items() if key != "timestamp"})

    def _cancel(self) -> Json:
        begun = self.view.begun()
        ended = {e["subagentRunId"] for e in begun if e["type"] in ("SUBAGENT_FINISHED", "SUBAGENT_ERROR")}
        for start in reversed(begun):
            kind, _, phase = start["type"].rpartition("_")
            if phase.startswith("START") and not (kind == "SUBAGENT" and start["subagentRunId"] in ended):
                ids = {
                    key: start.get(key) for key in ("messageId", "toolCallId", "stepName", "subagentRunId")
                }
                self._send(present(type=f"{kind}_{'END' if phase == 'START' else 'FINISHED'}", **ids))
        return {"type": "RUN_FINISHED", **self._ids, "outcome": {"type": "cancelled"}}
