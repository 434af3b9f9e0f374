"""A run as flat events, numbered from 1."""

from collections.abc import Callable, Iterable

from agui_langgraph.dialects.append_only import COMPONENT_FIELDS, AppendOnlyEvents, question
from agui_langgraph.dialects.base import Frame, Subscription, Writer
from agui_langgraph.log.entries import Entry
from agui_langgraph.protocol.jsonable import Json, encode, present


class SimpleWriter(Writer):
    """Every reader of a log counts the same events, so a reconnect counts again and skips those it has.

    A trimmed log cannot be counted again. Its reader gets the reply redrawn, under the numbers that follow.
    """

    def __init__(self, subscription: Subscription) -> None:
        self._reading = subscription
        self._run = AppendOnlyEvents(subscription)
        self._seq = subscription.last_seen if self._run.is_late else 0
        self._last_seen = subscription.last_seen
        self._timestamp = 0
        self._frames: list[Frame] = []
        # Where each message, component and tool call comes from, since deltas do not say.
        self._messages: dict[str, Json] = {}
        self._calls: dict[str, Json] = {}

    def open(self) -> list[Frame]:
        return self._tell(self._run.opening(redraw=self._run.is_late))

    def write(self, entry: Entry) -> list[Frame]:
        if not entry.seq:  # this reader's own error, which leaves it where it was
            self._seq = self._last_seen = max(self._seq, self._last_seen) - 1
        return self._tell(self._run.events(entry))

    def _tell(self, events: Iterable[Json]) -> list[Frame]:
        self._frames = []
        for event in events:
            if tell := _TELLINGS.get(event["type"]):
                self._timestamp = event["timestamp"]
                tell(self, event)
        return self._frames

    def _send(self, kind: str, fields: Json) -> None:
        self._seq += 1
        if self._seq > self._last_seen:
            run_id = self._reading.info.run_id
            event = {"seq": self._seq, "type": kind, "timestamp": self._timestamp, "runId": run_id, **fields}
            self._frames.append((encode(event), self._seq))

    def _origin(self, event: Json, message_id: str | None = None) -> Json:
        """What belongs to no message has the run's id for one."""
        metadata = event.get("metadata", {})
        return present(
            agentId=metadata.get("agentId", self._reading.graph_name),
            messageId=message_id or event.get("messageId", self._reading.info.run_id),
            parentToolCallId=metadata.get("parentToolCallId"),
        )

    def _call_origin(self, call_id: str | None, event: Json) -> Json:
        """The agent of the event, with the message that made the call."""
        caller = self._run.view.caller(call_id or "")
        if caller is None:
            return self._origin(event)
        metadata = caller.get("metadata", {}) | event.get("metadata", {})
        return self._origin({"metadata": metadata}, caller["id"])

    def _start(self, event: Json) -> None:
        self._send("start", present(threadId=self._reading.info.thread_id, redraw=self._run.is_late or None))

    def _message_start(self, event: Json) -> None:
        self._messages[event["messageId"]] = self._origin(event)

    def _text(self, event: Json) -> None:
        self._send("text-delta", {**self._messages[event["messageId"]], "delta": event["delta"]})

    def _reasoning(self, event: Json) -> None:
        self._send("reasoning-delta", {**self._messages[event["messageId"]], "delta": event["delta"]})

    def _call_start(self, event: Json) -> None:
        call_id = event["toolCallId"]
        self._calls[call_id] = {**self._call_origin(call_id, event), "toolCallId": call_id}
        self._send("tool-call-start", {**self._calls[call_id], "toolName": event["toolCallName"]})

    def _arguments(self, event: Json) -> None:
        self._send("tool-call-delta", {**self._calls[event["toolCallId"]], "argsDelta": event["delta"]})

    def _result(self, event: Json) -> None:
        call_id, metadata = event["toolCallId"], event["metadata"]
        outcome = {"status": metadata.get("status", "success"), "durationMs": metadata.get("durationMs")}
        fields = {"toolCallId": call_id, "result": event["content"], **outcome}
        self._send("tool-result", self._call_origin(call_id, event) | fields)

    def _component(self, event: Json) -> None:
        fields = {"componentType": event["activityType"], "props": event["content"]}
        self._send("ui-component", self._about_component(event) | fields)

    def _patch(self, event: Json) -> None:
        self._send("ui-patch", {**self._about_component(event), "patch": event["patch"]})

    def _unmounted(self, event: Json) -> None:
        self._send("ui-remove", {**self._origin(event), "componentId": event["messageId"]})

    def _about_component(self, event: Json) -> Json:
        component_id = event["messageId"]
        if "metadata" not in event and component_id in self._messages:
            return self._messages[component_id]
        origin = self._origin(self._run.view.message(component_id) or {}, component_id)
        known = self._messages[component_id] = {**origin, "componentId": component_id}
        metadata = event.get("metadata", {})
        return known | present(**{name: metadata.get(name) for name in COMPONENT_FIELDS})

    def _state(self, event: Json) -> None:
        self._send("state", {**self._origin(event), "state": event["snapshot"]})

    def _state_patch(self, event: Json) -> None:
        self._send("state-patch", {**self._origin(event), "patch": event["delta"]})

    def _custom(self, event: Json) -> None:
        name, value = event["name"], event["value"]
        if name in ("agui.progress", "agui.status"):
            self._send(name.removeprefix("agui."), self._call_origin(value.get("toolCallId"), event) | value)
        else:
            self._send("custom", {**self._origin(event), "name": name, "value": value})

    def _replaced(self, event: Json) -> None:
        self._send("replace", self._call_origin(event["value"].get("toolCallId"), event) | event["value"])

    def _rolled_back(self, event: Json) -> None:
        self._send("rollback", self._origin(event) | event["value"])

    def _finish(self, event: Json) -> None:
        outcome = event["outcome"]
        for interrupt in outcome.get("interrupts", ()):
            origin = self._call_origin(interrupt.get("toolCallId"), interrupt)
            self._send("interrupt", origin | question(interrupt))
        pending, usage = outcome.get("pendingToolCallIds"), event.get("usage")
        self._send("finish", present(outcome=outcome["type"], pendingToolCallIds=pending, usage=usage))

    def _error(self, event: Json) -> None:
        fields = {name: event.get(name) for name in ("message", "code", "usage")}
        self._send("error", present(**fields, retryable=event["metadata"]["retryable"]))


_TELLINGS: dict[str, Callable[[SimpleWriter, Json], None]] = {
    "RUN_STARTED": SimpleWriter._start,
    "TEXT_MESSAGE_START": SimpleWriter._message_start,
    "TEXT_MESSAGE_CONTENT": SimpleWriter._text,
    "REASONING_MESSAGE_START": SimpleWriter._message_start,
    "REASONING_MESSAGE_CONTENT": SimpleWriter._reasoning,
    "TOOL_CALL_START": SimpleWriter._call_start,
    "TOOL_CALL_ARGS": SimpleWriter._arguments,
    "TOOL_CALL_RESULT": SimpleWriter._result,
    "ACTIVITY_SNAPSHOT": SimpleWriter._component,
    "ACTIVITY_DELTA": SimpleWriter._patch,
    "UNMOUNTED": SimpleWriter._unmounted,
    "STATE_SNAPSHOT": SimpleWriter._state,
    "STATE_DELTA": SimpleWriter._state_patch,
    "CUSTOM": SimpleWriter._custom,
    "REPLACED": SimpleWriter._replaced,
    "ROLLED_BACK": SimpleWriter._rolled_back,
    "RUN_FINISHED": SimpleWriter._finish,
    "RUN_ERROR": SimpleWriter._error,
}
