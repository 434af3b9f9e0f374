"""What one run cost and how it went."""

import time
from dataclasses import dataclass, field

from ag_ui.core import TokenUsage

from agui_langgraph.log.entries import RunInfo
from agui_langgraph.log.run_log import RunLog
from agui_langgraph.protocol.events import Terminal
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.protocol.transcript import ROLLBACK

# A message starts with its first text or tool call.
_CONTENT = ("TEXT_MESSAGE_START", "REASONING_MESSAGE_START", "ACTIVITY_SNAPSHOT")


@dataclass(frozen=True)
class ToolMetrics:
    name: str
    agent_id: str
    # success, error, rejected or cancelled.
    status: str
    # None if the tool did not run to its end.
    duration: float | None


@dataclass
class RunMetrics:
    """Times are in seconds, from when the request was read."""

    thread_id: str
    run_id: str
    caller_id: str | None
    protocol_version: str | None
    # Since the Unix epoch.
    started_at: float = field(default_factory=time.time)
    # success, interrupt, cancelled or error.
    outcome: str = ""
    error_code: str | None = None
    duration: float = 0
    time_to_first_event: float | None = None
    time_to_first_content: float | None = None
    longest_gap: float = 0
    events: int = 0
    bytes: int = 0
    backlog_peak: int = 0
    reconnects: int = 0
    rollbacks: int = 0
    tools: list[ToolMetrics] = field(default_factory=list)
    usage: list[TokenUsage] = field(default_factory=list)
    # The graph's name.
    agent_name: str | None = None
    # Set if `on_run_end` is an `OpenTelemetry` that traced the run.
    trace_id: str | None = None


class Meter:
    """Fills in a run's `RunMetrics` from its events, and at the end from its log's counters."""

    def __init__(self, info: RunInfo, caller_id: str | None, agent_name: str | None = None) -> None:
        self.metrics = RunMetrics(
            info.thread_id, info.run_id, caller_id, info.protocol_version, agent_name=agent_name
        )
        self._began = time.monotonic()
        self._tool_names: dict[str, str] = {}

    def know_calls(self, calls: list[Json]) -> None:
        """Calls from an earlier run that this one may answer."""
        self._tool_names |= {call["id"]: call["function"]["name"] for call in calls}

    def observe(self, event: Json) -> None:
        metrics, kind = self.metrics, event["type"]
        if metrics.time_to_first_event is None:
            metrics.time_to_first_event = time.monotonic() - self._began
        if metrics.time_to_first_content is None and kind in _CONTENT and event.get("role") != "user":
            metrics.time_to_first_content = time.monotonic() - self._began
        if kind == "TOOL_CALL_START":
            self._tool_names[event["toolCallId"]] = event["toolCallName"]
        elif kind == "TOOL_CALL_RESULT":
            about = event["metadata"]
            duration = about["durationMs"] / 1000 if "durationMs" in about else None
            name = self._tool_names.get(event["toolCallId"], "unknown")
            metrics.tools.append(ToolMetrics(name, about["agentId"], about["status"], duration))
        elif kind == "CUSTOM" and event["name"] == ROLLBACK:
            metrics.rollbacks += 1

    def finish(self, terminal: Terminal, log: RunLog) -> RunMetrics:
        metrics = self.metrics
        if terminal["type"] == "RUN_ERROR":
            metrics.outcome, metrics.error_code = "error", terminal["code"]
        else:
            metrics.outcome = terminal["outcome"]["type"]
        metrics.duration, metrics.longest_gap = time.monotonic() - self._began, log.longest_gap
        metrics.events, metrics.bytes, metrics.backlog_peak = (
            log.last_seq,
            log.entries.offset,
            log.backlog_peak,
        )
        metrics.reconnects = max(log.connections - 1, 0)
        metrics.usage = [TokenUsage.model_validate(usage) for usage in terminal.get("usage", ())]
        return metrics
