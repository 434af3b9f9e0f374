"""AG-UI events folded into the messages and state that a client ends up with."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from agui_langgraph.protocol.jsonable import Json, jsonable, present
from agui_langgraph.protocol.patches import patched

# The types of the activities that are not components.
REMOVED = "agui.removed"
MEDIA = "agui.media"
DATA = "agui.data"

# The field that names an item, for each event that opens or closes one.
_ITEM_ID = {
    "TEXT_MESSAGE": "messageId",
    "REASONING": "messageId",
    "REASONING_MESSAGE": "messageId",
    "TOOL_CALL": "toolCallId",
    "STEP": "stepName",
}


class Transcript:
    """Takes ownership of the messages, state and events that it is given."""

    def __init__(self, messages: Iterable[Json] = (), state: Any = None) -> None:
        self.state = {} if state is None else state
        # What a reader who joins now must be told has begun, in order.
        self._begun: dict[tuple[str | None, ...], Json] = {}
        self.running_subagents: set[str] = set()
        # Deltas wait here, since adding each to its string would be quadratic.
        self._text: defaultdict[str, list[str]] = defaultdict(list)
        self._arguments: defaultdict[str, list[str]] = defaultdict(list)
        self._load(messages)

    def apply(self, event: Any) -> None:
        if fold := _FOLDS.get(event["type"]):
            fold(self, event)

    def messages(self) -> list[Json]:
        self._join_deltas()
        return list(self._order)

    def message(self, message_id: str) -> Json | None:
        if message_id in self._text:
            self._join_deltas()
        return self._by_id.get(message_id)

    def caller(self, call_id: str) -> Json | None:
        """The message that made a tool call."""
        return self._calls[call_id][0] if call_id in self._calls else None

    def subagent_of(self, event: Json) -> str | None:
        """The running subagent whose message or call this event goes on with."""
        if "toolCallId" in event:
            message = self.caller(event["toolCallId"])
        elif event["type"] == "ACTIVITY_SNAPSHOT" and event["activityType"] != REMOVED:
            return None  # it begins a component, though perhaps in another's place
        else:
            message = self._by_id.get(event.get("messageId") or event.get("entityId", ""))
        subagent = message.get("subagentRunId") if message else None
        return subagent if subagent in self.running_subagents else None

    def begun(self) -> list[Json]:
        """The events that start every subagent so far and everything that is still open."""
        return list(self._begun.values())

    def _load(self, messages: Iterable[Json]) -> None:
        self._order = list(messages)
        self._by_id = {message["id"]: message for message in self._order}
        self._calls = {
            call["id"]: (message, call) for message in self._order for call in message.get("toolCalls", ())
        }
        self._text.clear()
        self._arguments.clear()

    def _join_deltas(self) -> None:
        for message_id, deltas in self._text.items():
            self._by_id[message_id]["content"] += "".join(deltas)
        for call_id, deltas in self._arguments.items():
            self._calls[call_id][1]["function"]["arguments"] += "".join(deltas)
        self._text.clear()
        self._arguments.clear()

    def _add(self, event: Json, position: int | None = None, **fields: Any) -> Json:
        message = present(id=event["messageId"], subagentRunId=event.get("subagentRunId"), **fields)
        self._by_id[message["id"]] = message
        self._order.insert(len(self._order) if position is None else position, message)
        return message

    def _open(self, event: Json) -> None:
        self._begun[_item(event)] = event

    def _close(self, event: Json) -> None:
        self._begun.pop(_item(event), None)

    def _subagent(self, event: Json) -> None:
        self._begun[event["type"], event["subagentRunId"]] = event
        if event["type"] == "SUBAGENT_STARTED":
            self.running_subagents.add(event["subagentRunId"])
        else:
            self.running_subagents.discard(event["subagentRunId"])

    def _message_start(self, event: Json) -> None:
        self._open(event)
        message = self._by_id.get(event["messageId"]) or self._add(
            event, role=event.get("role", "assistant"), name=event.get("name"), content=""
        )
        _merge_metadata(message, event)

    def _message_content(self, event: Json) -> None:
        self._text[event["messageId"]].append(event["delta"])

    def _message_end(self, event: Json) -> None:
        self._close(event)
        _merge_metadata(self._by_id[event["messageId"]], event)

    def _encrypted_value(self, event: Json) -> None:
        self._by_id[event["entityId"]]["encryptedValue"] = event["encryptedValue"]

    def _call_start(self, event: Json) -> None:
        self._open(event)
        if event["toolCallId"] in self._calls:
            return
        function = {"name": event["toolCallName"], "arguments": ""}
        call = {"id": event["toolCallId"], "type": "function", "function": function}
        _merge_metadata(call, event)
        message = self._by_id[event["parentMessageId"]]
        message.setdefault("toolCalls", []).append(call)
        self._calls[call["id"]] = (message, call)

    def _call_arguments(self, event: Json) -> None:
        self._arguments[event["toolCallId"]].append(event["delta"])

    def _call_result(self, event: Json) -> None:
        # Clients put a result after its call, behind any results and activities already there.
        caller = self.caller(event["toolCallId"])
        position = len(self._order)
        for index in range(position - 1, -1, -1):
            if self._order[index] is caller:
                break
            if self._order[index]["role"] not in ("tool", "activity"):
                position = index
        result = self._add(
            event, position, role="tool", toolCallId=event["toolCallId"], content=event["content"]
        )
        _merge_metadata(result, event)

    def _activity(self, event: Json) -> None:
        message = self.message(event["messageId"]) or self._add(event)
        if message.get("role") != "activity":
            message.clear()
        message.pop("subagentRunId", None)
        message.update(
            present(id=event["messageId"], subagentRunId=event.get("subagentRunId")),
            role="activity",
            activityType=event["activityType"],
            content=jsonable(event["content"]),
        )
        _merge_metadata(message, event)

    def _activity_delta(self, event: Json) -> None:
        message = self._by_id[event["messageId"]]
        message["content"] = patched(message["content"], event["patch"])
        _merge_metadata(message, event)

    def _messages_snapshot(self, event: Json) -> None:
        self._load(event["messages"])

    def _state_snapshot(self, event: Json) -> None:
        self.state = event["snapshot"]

    def _state_delta(self, event: Json) -> None:
        self.state = patched(self.state, event["delta"])


_FOLDS: dict[str, Callable[[Transcript, Json], None]] = {
    "STEP_STARTED": Transcript._open,
    "STEP_FINISHED": Transcript._close,
    "SUBAGENT_STARTED": Transcript._subagent,
    "SUBAGENT_FINISHED": Transcript._subagent,
    "SUBAGENT_ERROR": Transcript._subagent,
    "TEXT_MESSAGE_START": Transcript._message_start,
    "TEXT_MESSAGE_CONTENT": Transcript._message_content,
    "TEXT_MESSAGE_END": Transcript._message_end,
    "REASONING_START": Transcript._open,
    "REASONING_MESSAGE_START": Transcript._message_start,
    "REASONING_MESSAGE_CONTENT": Transcript._message_content,
    "REASONING_MESSAGE_END": Transcript._message_end,
    "REASONING_END": Transcript._close,
    "REASONING_ENCRYPTED_VALUE": Transcript._encrypted_value,
    "TOOL_CALL_START": Transcript._call_start,
    "TOOL_CALL_ARGS": Transcript._call_arguments,
    "TOOL_CALL_END": Transcript._close,
    "TOOL_CALL_RESULT": Transcript._call_result,
    "ACTIVITY_SNAPSHOT": Transcript._activity,
    "ACTIVITY_DELTA": Transcript._activity_delta,
    "MESSAGES_SNAPSHOT": Transcript._messages_snapshot,
    "STATE_SNAPSHOT": Transcript._state_snapshot,
    "STATE_DELTA": Transcript._state_delta,
}


def open_calls(messages: list[Json]) -> list[Json]:
    """The tool calls that have no result."""
    answered = {message["toolCallId"] for message in messages if message["role"] == "tool"}
    return [
        call for message in messages for call in message.get("toolCalls", ()) if call["id"] not in answered
    ]


def _item(event: Json) -> tuple[str | None, ...]:
    kind = event["type"].rpartition("_")[0]
    return kind, event[_ITEM_ID[kind]], event.get("subagentRunId") if kind == "STEP" else None


def _merge_metadata(target: Json, event: Json) -> None:
    if "metadata" in event:
        target["metadata"] = {**target.get("metadata", {}), **event["metadata"]}
