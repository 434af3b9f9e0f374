"""A source of runs that plays a recording in place of a graph, so that every route and dialect serves it."""

import asyncio
import time
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, cast

from ag_ui.core import RunAgentInput
from starlette.applications import Starlette

from agui_langgraph.cli.recording import RecordedRun
from agui_langgraph.http.app import build_app
from agui_langgraph.http.exchange import Gateway
from agui_langgraph.http.playground import Playground
from agui_langgraph.log.run_log import RunLog
from agui_langgraph.protocol.errors import run_error
from agui_langgraph.protocol.events import TERMINAL, Event, Terminal
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.protocol.snapshots import correction, differs
from agui_langgraph.protocol.transcript import Transcript
from agui_langgraph.runs.base import BaseRun
from agui_langgraph.runs.conversations import Conversations
from agui_langgraph.runs.runner import Runner
from agui_langgraph.runs.source import RunSource
from agui_langgraph.served.caller import Caller
from agui_langgraph.served.settings import Settings


@dataclass
class _Thread:
    runs_played: int = 0
    view: Transcript = field(default_factory=Transcript)
    interrupts: list[Json] = field(default_factory=list)


class Replay(RunSource):
    """Each request on a thread gets the next recorded run, and the first again after the last."""

    def __init__(self, runs: list[RecordedRun], *, instant: bool) -> None:
        self.name, self.settings = "replay", Settings()
        self._recorded = runs
        self._instant = instant
        self._threads: dict[str, _Thread] = {}

    async def prepare(self, request: RunAgentInput, caller: Caller, log: RunLog) -> BaseRun:
        thread = self._threads.setdefault(log.info.thread_key, _Thread())
        recorded = self._recorded[thread.runs_played % len(self._recorded)]
        return _Playback(recorded, request, thread, log, instant=self._instant)

    async def read(self, caller: Caller, thread_id: str, **_: Any) -> Json:
        thread = self._threads.get(caller.thread_key(thread_id)) or _Thread()
        played, total = thread.runs_played % len(self._recorded), len(self._recorded)
        return {
            "messages": thread.view.messages(),
            "state": thread.view.state,
            "interrupts": thread.interrupts,
            "replay": {"played": played, "total": total, "question": self._recorded[played].question},
        }

    def forget(self, caller: Caller, thread_id: str) -> None:
        self._threads.pop(caller.thread_key(thread_id), None)


def replay_app(runs: list[RecordedRun], *, instant: bool, playground: Playground | None = None) -> Starlette:
    runner = Runner(Replay(runs, instant=instant))
    return build_app(Gateway(runner, conversations=Conversations(runner)), playground)


class _Playback(BaseRun):
    def __init__(
        self, run: RecordedRun, request: RunAgentInput, thread: _Thread, log: RunLog, *, instant: bool
    ) -> None:
        super().__init__(log, run.opening_view())
        self._run = run
        self._request = request
        self._thread = thread
        self._instant = instant
        self._ids = {"threadId": log.info.thread_id, "runId": log.info.run_id}

    def _corrections(self) -> Iterator[Event]:
        held = [message.model_dump(by_alias=True, exclude_none=True) for message in self._request.messages]
        wanted, shown_before = self.view.messages(), self._thread.view.messages()
        if differs(held, wanted) or any(message["role"] == "activity" for message in shown_before):
            yield from correction(held, wanted, shown_before)
        if self.view.state != (self._request.state or {}):
            yield {"type": "STATE_SNAPSHOT", "snapshot": self.view.state}

    async def _produce(self) -> Terminal:
        thread, terminal = self._thread, await self._play()
        outcome = terminal.get("outcome") if terminal["type"] == "RUN_FINISHED" else None
        thread.view, thread.interrupts = self.view, (outcome or {}).get("interrupts", [])
        thread.runs_played += not self._log.control.stop_reason
        return terminal

    async def _play(self) -> Terminal:
        """Send each event when it is due."""
        control, clock = self._log.control, asyncio.get_running_loop().time
        began, first = clock(), self._run.start.get("timestamp") or 0
        for event in self._run.events:
            offset = 0 if self._instant or not first else ((event.get("timestamp") or 0) - first) / 1000
            await asyncio.wait(
                [control.stopped, control.winding_down],
                timeout=began + offset - clock(),
                return_when=asyncio.FIRST_COMPLETED,
            )
            if control.stop_reason or control.winding_down.done():
                return self._cancel()
            self._watchdog.last_event = time.monotonic()
            if event["type"] in TERMINAL:
                return cast(Terminal, event | self._ids if event["type"] == "RUN_FINISHED" else event)
            self._send(event)
        return run_error("recording_incomplete", "The recording ends here.", retryable=False)

    def _send(self, event: Json) -> None:
        self.view.apply(deepcopy(event))
        self._log.append(event)

    def _cancel(self) -> Terminal:
        for event in self.view.open.closing_events():
            self._send(event)
        return self._log.info.finished({"type": "cancelled"})
