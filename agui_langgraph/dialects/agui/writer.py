"""The log as it is, or without what clients from 0.0.47 to 1.0 reject."""

from pydantic_core import from_json

from agui_langgraph.dialects import copilotkit
from agui_langgraph.dialects.agui import assistant_ui
from agui_langgraph.dialects.base import Frame, Subscription, Writer
from agui_langgraph.log.entries import Entry, stamped
from agui_langgraph.protocol.content import text_of
from agui_langgraph.protocol.jsonable import Json, encode

# All other events go to a client of 1.0 as they were logged.
_MAY_DIFFER = frozenset(("RUN_FINISHED", "MESSAGES_SNAPSHOT", "TEXT_MESSAGE_START", "TEXT_MESSAGE_END"))


class AgUiWriter(Writer):
    def __init__(self, subscription: Subscription) -> None:
        self._start = subscription.start
        self._is_version_1 = bool(subscription.info.protocol_version)
        self._legacy_interrupts = subscription.settings.legacy_interrupts
        self._is_assistant_ui = assistant_ui.sent_request(subscription.request)
        self._inner_marks = assistant_ui.InnerMarkFilter()

    def open(self) -> list[Frame]:
        after = self._start.after
        entries = [Entry(after, event["type"], stamped(event)) for event in self._start.snapshot]
        return _numbered([json for entry in entries for json in self._rewrite(entry)], after)

    def write(self, entry: Entry) -> list[Frame]:
        if self._is_version_1 and entry.type not in _MAY_DIFFER:
            return [(entry.json, entry.seq or None)]
        return _numbered(self._rewrite(entry), entry.seq)

    def _rewrite(self, entry: Entry) -> list[bytes]:
        if entry.type == "RUN_FINISHED":
            return [encode(event) for event in self._finished(from_json(entry.json))]
        if self._is_version_1 and self._is_assistant_ui and entry.type == "MESSAGES_SNAPSHOT":
            return [encode(event) for event in assistant_ui.snapshots_for(from_json(entry.json))]
        if self._is_assistant_ui and self._inner_marks.drops(entry):
            return []
        if self._is_version_1:
            return [entry.json]
        if entry.type.startswith("SUBAGENT_"):
            return []
        if entry.type in ("TOOL_CALL_RESULT", "MESSAGES_SNAPSHOT") or b'"subagentRunId"' in entry.json:
            return [encode(_downgraded(from_json(entry.json)))]
        return [entry.json]

    def _finished(self, event: Json) -> list[Json]:
        outcome = event["outcome"]
        is_interrupt = outcome["type"] == "interrupt"
        if self._is_version_1 and not (is_interrupt and self._legacy_interrupts):
            return [event]
        if not is_interrupt or self._legacy_interrupts:
            del event["outcome"]
        notices = copilotkit.interrupt_events(outcome.get("interrupts", []))
        return [*({**notice, "timestamp": event["timestamp"]} for notice in notices), event]


def _downgraded(item: Json) -> Json:
    """An event, or a message in a snapshot, as clients before 1.0 accept it. Changes `item` in place."""
    owner = item.pop("subagentRunId", None)
    if owner and "stepName" in item:
        item["stepName"] += f":{owner}"
    elif item.get("role") == "tool":
        item["content"] = text_of(item["content"])
    elif "messages" in item:
        item["messages"] = [_downgraded(m) for m in item["messages"]]
    return item


def _numbered(events: list[bytes], seq: int) -> list[Frame]:
    """Frames for one entry. Only the last is numbered, so a client cut off part-way gets them all again."""
    frames: list[Frame] = [(json, None) for json in events[:-1]]
    return [*frames, (events[-1], seq or None)] if events else []
