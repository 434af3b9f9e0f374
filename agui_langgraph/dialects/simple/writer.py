"""A run as flat events, numbered from 1."""

from agui_langgraph.dialects.append_only import (
    COMPONENT_FIELDS,
    AppendOnlyWriter,
    finish_reason,
    flat_interrupt,
)
from agui_langgraph.dialects.base import Frame, Subscription
from agui_langgraph.dialects.events import AppendOnlyEvent
from agui_langgraph.dialects.fields import stated_intent
from agui_langgraph.log.entries import Entry
from agui_langgraph.protocol.events import ActivityDelta, ActivitySnapshot, Custom, RunFinished
from agui_langgraph.protocol.jsonable import Json, encode, present
from agui_langgraph.protocol.transcript import DATA, begins_turn


class SimpleWriter(AppendOnlyWriter):
    """Every reader of a log counts the same events, so a reconnect counts again and skips those it has.

    A trimmed log cannot be counted again. Its reader gets the reply redrawn, under the numbers that follow.
    """

    def __init__(self, subscription: Subscription) -> None:
        super().__init__(subscription)
        self._run_id = subscription.info.run_id
        self._seq = subscription.last_seen if self.is_late else 0
        self._last_seen = subscription.last_seen
        # Where each message, component and tool call comes from, since deltas do not say.
        self._messages: dict[str, Json] = {}
        self._calls: dict[str, Json] = {}

    def write(self, entry: Entry) -> list[Frame]:
        if not entry.seq:
            # This error is not the run's but this connection's. It repeats the last number sent, so that
            # a reconnect goes on from the same place.
            self._seq = self._last_seen = max(self._seq, self._last_seen) - 1
        return super().write(entry)

    def handle(self, event: AppendOnlyEvent) -> None:
        match event["type"]:
            case "TEXT_MESSAGE_CONTENT":
                self._send("text-delta", {**self._messages[event["messageId"]], "delta": event["delta"]})
            case "REASONING_MESSAGE_CONTENT":
                self._send("reasoning-delta", {**self._messages[event["messageId"]], "delta": event["delta"]})
            case "TOOL_CALL_ARGS":
                self._send(
                    "tool-call-delta", {**self._calls[event["toolCallId"]], "argsDelta": event["delta"]}
                )
            case "ACTIVITY_DELTA":
                self._send("ui-patch", {**self._about_component(event), "patch": event["patch"]})
            case "TEXT_MESSAGE_START" | "REASONING_MESSAGE_START":
                self._messages[event["messageId"]] = self._origin(
                    event.get("metadata", {}), event["messageId"]
                )
            case "TEXT_MESSAGE_END":
                self._message_end(self._messages[event["messageId"]], event.get("metadata", {}))
            case "TOOL_CALL_START":
                self._call_start(event["toolCallId"], event["toolCallName"], event.get("metadata", {}))
            case "TOOL_CALL_RESULT":
                metadata = event.get("metadata", {})
                fields = {"result": event["content"], "status": metadata.get("status", "success")}
                origin = self._call_origin(event["toolCallId"], metadata)
                self._send("tool-result", {**origin, **fields, "durationMs": metadata.get("durationMs")})
            case "ACTIVITY_SNAPSHOT":
                self._activity(event)
            case "STATE_SNAPSHOT":
                self._send("state", {**self._origin(event.get("metadata", {})), "state": event["snapshot"]})
            case "STATE_DELTA":
                self._send(
                    "state-patch", {**self._origin(event.get("metadata", {})), "patch": event["delta"]}
                )
            case "CUSTOM":
                self._custom(event)
            case "RUN_STARTED":
                self._start(event["threadId"])
            case "RUN_FINISHED":
                self._finish(event)
            case "RUN_ERROR":
                failure = present(message=event["message"], code=event["code"], usage=event.get("usage"))
                self._send("error", {**failure, "retryable": event["metadata"]["retryable"]})
            case _:
                self._amend(event)

    def _amend(self, event: AppendOnlyEvent) -> None:
        """Tell what became of a message that was already sent."""
        match event["type"]:
            case "TEXT_REPLACED":
                kind, fields = "replace", present(text=event["text"])
            case "ARGUMENTS_REPLACED":
                kind, fields = "replace", present(args=event["arguments"], edited=event["edited"] or None)
                fields |= self._call_origin(event["toolCallId"], event["metadata"])
            case "RESULT_REPLACED":
                kind, fields = "replace", present(result=event["content"])
                fields |= self._call_origin(event["toolCallId"], event["metadata"])
            case "ROLLED_BACK":
                kind, fields = "rollback", present(soft=event["soft"], reason=event["reason"])
            case "UNMOUNTED":
                kind, fields = "ui-remove", present(componentId=event["messageId"])
            case "MARKED_INNER":
                kind, fields = "message-info", present(inner=event["inner"])
            case "USER_ANSWERED":
                kind, fields = "user-message", present(text=event["text"])
            case "FILES_LEFT_OUT":
                kind, fields = "left-out", present(files=event["files"])
            case _:
                return
        self._send(kind, self._origin(event["metadata"], event["messageId"]) | fields)

    def _send(self, kind: str, fields: Json) -> None:
        self._seq += 1
        if self._seq > self._last_seen:
            event = {"seq": self._seq, "type": kind, "timestamp": self.timestamp, "runId": self._run_id}
            self.frames.append((encode(event | fields), self._seq))

    def _origin(self, metadata: Json, message_id: str | None = None) -> Json:
        """Where an event comes from. One that belongs to no message has the run's id as its `messageId`."""
        return present(
            agentId=metadata.get("agentId", self.subscription.graph_name),
            messageId=message_id or self._run_id,
            parentToolCallId=metadata.get("parentToolCallId"),
        )

    def _call_origin(self, call_id: str | None, metadata: Json) -> Json:
        """The agent of the event, with the call and the message that made it."""
        caller = self.view.caller(call_id or "") or {}
        origin = self._origin(caller.get("metadata", {}) | metadata, caller.get("id"))
        return origin | present(toolCallId=call_id)

    def _start(self, thread_id: str) -> None:
        request, kept = self.subscription.request, None
        # A retry begins without what the failed step had shown, and no event of its own takes that back.
        if request and stated_intent(request) == "retry":
            kept = [m["id"] for m in self.turn() if m["role"] != "tool" and not begins_turn(m)]
        self._send("start", present(threadId=thread_id, redraw=self.redraws or None, kept=kept))

    def _message_end(self, origin: Json, metadata: Json) -> None:
        for citation in metadata.get("citations", ()):
            self._send("source", origin | citation)
        if info := present(finishReason=metadata.get("finishReason"), refusal=metadata.get("refusal")):
            self._send("message-info", origin | info)

    def _call_start(self, call_id: str, name: str, metadata: Json) -> None:
        origin = self._calls[call_id] = self._call_origin(call_id, metadata)
        fields = present(toolName=name, providerExecuted=metadata.get("providerExecuted"))
        self._send("tool-call-start", origin | fields)

    def _activity(self, event: ActivitySnapshot) -> None:
        if event["activityType"] == DATA:
            origin = self._origin(event.get("metadata", {}), event["messageId"])
            self._send("data", {**origin, "value": event["content"].get("value")})
        else:
            fields = {"componentType": event["activityType"], "props": event["content"]}
            self._send("ui-component", self._about_component(event) | fields)

    def _about_component(self, event: ActivitySnapshot | ActivityDelta) -> Json:
        component_id = event["messageId"]
        if "metadata" not in event and component_id in self._messages:
            return self._messages[component_id]
        origin = self._origin((self.view.message(component_id) or {}).get("metadata", {}), component_id)
        known = self._messages[component_id] = {**origin, "componentId": component_id}
        metadata = event.get("metadata", {})
        return known | present(**{name: metadata.get(name) for name in COMPONENT_FIELDS})

    def _custom(self, event: Custom) -> None:
        name, value, metadata = event["name"], event["value"], event.get("metadata", {})
        if name in ("agui.progress", "agui.status"):
            self._send(
                name.removeprefix("agui."), self._call_origin(value.get("toolCallId"), metadata) | value
            )
        else:
            self._send("custom", {**self._origin(metadata), "name": name, "value": value})

    def _finish(self, event: RunFinished) -> None:
        outcome = event["outcome"]
        for interrupt in outcome.get("interrupts", ()):
            origin = self._call_origin(interrupt.get("toolCallId"), interrupt.get("metadata", {}))
            self._send("interrupt", origin | flat_interrupt(interrupt))
        fields = present(
            outcome=outcome["type"],
            finishReason=finish_reason(self.turn()),
            pendingToolCallIds=outcome.get("pendingToolCallIds"),
            usage=event.get("usage"),
        )
        self._send("finish", fields)
