"""AG-UI itself: the log as it is, or without what clients before 1.0 reject."""

from typing import Any

from ag_ui.core import RunAgentInput
from pydantic_core import from_json

from agui_langgraph import copilotkit
from agui_langgraph.dialects.base import Writer
from agui_langgraph.jsonable import Json, encode, present
from agui_langgraph.options import Settings
from agui_langgraph.runs.log import Base, Entry, RunInfo
from agui_langgraph.threads.content import text_of


class AgUi:
    replays = False

    def read(self, body: Any) -> RunAgentInput:
        if (
            isinstance(body, dict)
            and not body.get("protocolVersion")
            and isinstance(body.get("messages"), list)
        ):
            for message in body["messages"]:
                if isinstance(message, dict) and isinstance(message.get("content"), list):
                    message["content"] = [_upgraded(part) for part in message["content"]]
        return RunAgentInput.model_validate(body)

    def writer(self, info: RunInfo, base: Base | None, settings: Settings) -> Writer:
        return _Writer(is_current=bool(info.protocol_version), legacy_interrupts=settings.legacy_interrupts)


class _Writer:
    def __init__(self, *, is_current: bool, legacy_interrupts: bool) -> None:
        self._is_current = is_current
        self._legacy_interrupts = legacy_interrupts

    def write(self, entry: Entry) -> list[bytes]:
        if entry.type == "RUN_FINISHED":
            return [encode(event) for event in self._finished(from_json(entry.json))]
        if self._is_current:
            return [entry.json]
        if entry.type.startswith(("SUBAGENT_", "REASONING_")):
            return []
        if entry.type in ("TOOL_CALL_RESULT", "MESSAGES_SNAPSHOT") or b'"subagentRunId"' in entry.json:
            return [encode(_downgraded(from_json(entry.json)))]
        return [entry.json]

    def _finished(self, event: Json) -> list[Json]:
        outcome = event["outcome"]
        is_interrupt = outcome["type"] == "interrupt"
        if self._is_current and not (is_interrupt and self._legacy_interrupts):
            return [event]
        if not is_interrupt or self._legacy_interrupts:
            del event["outcome"]
        notices = copilotkit.interrupt_events(outcome.get("interrupts", []))
        return [*({**notice, "timestamp": event["timestamp"]} for notice in notices), event]


def _downgraded(item: Json) -> Json:
    """An event, or a message in a snapshot."""
    owner = item.pop("subagentRunId", None)
    if owner and "stepName" in item:
        item["stepName"] += f":{owner}"
    elif item.get("role") == "tool":
        item["content"] = text_of(item["content"])
    elif "messages" in item:
        item["messages"] = [_downgraded(m) for m in item["messages"] if m["role"] != "reasoning"]
    return item


def _upgraded(part: Any) -> Any:
    """A `binary` part as the typed part that replaced it."""
    if not isinstance(part, dict) or part.get("type") != "binary":
        return part
    kind = str(part.get("mimeType")).lower().partition("/")[0]
    source = next((name for name in ("data", "url") if part.get(name)), "id")
    return present(
        type=kind if kind in ("image", "audio", "video") else "document",
        source={
            "type": "file" if source == "id" else source,
            "value": part.get(source),
            "mimeType": part.get("mimeType"),
        },
        metadata={"filename": part["filename"]} if part.get("filename") else None,
    )
