"""AG-UI events folded into the messages and state that a client ends up with."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from itertools import takewhile
from typing import Any

from agui_langgraph.protocol.jsonable import Json, jsonable, present
from agui_langgraph.protocol.open_items import BOUNDARIES, OpenItems
from agui_langgraph.protocol.patches import patched, patched_copy

# The types of the activities that are not components.
REMOVED = "agui.removed"
MEDIA = "agui.media"
DATA = "agui.data"
ANSWER = "agui.answer"
# The custom event that says which of a user's files the model did not get.
LEFT_OUT = "agui.left_out"
# The custom event that says why a message is taken back.
ROLLBACK = "agui.rollback"


class Transcript:
    """The messages and state that it is given are never changed: each is copied when first written to."""

    def __init__(self, messages: Iterable[Json] = (), state: Any = None) -> None:
        self.state = {} if state is None else state
        self.open = OpenItems()
        # Deltas wait here, since adding each to its string would be quadratic.
        self._text: defaultdict[str, list[str]] = defaultdict(list)
        self._arguments: defaultdict[str, list[str]] = defaultdict(list)
        self._load(messages)

    def apply(self, event: Any) -> None:
        kind = event["type"]
        if kind in BOUNDARIES:
            self.open.follow(event)
        if fold := _FOLDS.get(kind):
            fold(self, event)

    def messages(self) -> list[Json]:
        self._join_deltas()
        return list(self._order)

    def last_turn(self) -> list[Json]:
        """The messages since the user's last one. An answer to an interrupt does not begin a turn."""
        self._join_deltas()
        return list(takewhile(lambda m: not begins_turn(m), reversed(self._order)))[::-1]

    def question(self) -> Json | None:
        """The user's message that began the last turn."""
        return next(filter(begins_turn, reversed(self._order)), None)

    def has(self, message_id: str) -> bool:
        return message_id in self._by_id

    def message(self, message_id: str) -> Json | None:
        if message_id in self._text:
            self._join_deltas()
        return self._by_id.get(message_id)

    def caller(self, call_id: str) -> Json | None:
        """The message that made a tool call, or the activity that has taken its place."""
        return self._callers.get(call_id)

    def call_ids(self) -> Collection[str]:
        return self._callers.keys()

    def call(self, call_id: str) -> Json | None:
        if call_id in self._arguments:
            self._join_deltas()
        return self._call(call_id) if "toolCalls" in self._callers.get(call_id, ()) else None

    def subagent_of(self, event: Json) -> str | None:
        """The running subagent whose message or call this event goes on with."""
        if "toolCallId" in event:
            message = self.caller(event["toolCallId"])
        elif event["type"] == "ACTIVITY_SNAPSHOT" and event["activityType"] != REMOVED:
            return None  # it begins a component, though perhaps in another's place
        else:
            message = self._by_id.get(event.get("messageId") or event.get("entityId", ""))
        subagent = message.get("subagentRunId") if message else None
        return subagent if subagent in self.open.subagents else None

    def begun(self) -> list[Json]:
        """The events that start every subagent so far and everything that is still open."""
        return self.open.opening_events()

    def _load(self, messages: Iterable[Json]) -> None:
        self._order = list(messages)
        self._by_id = {message["id"]: message for message in self._order}
        self._callers = {call["id"]: m for m in self._order if "toolCalls" in m for call in m["toolCalls"]}
        # The messages that were made or copied here, and so may be changed.
        self._own: set[str] = set()
        self._text.clear()
        self._arguments.clear()

    def _join_deltas(self) -> None:
        for message_id, deltas in self._text.items():
            self._writable(message_id)["content"] += "".join(deltas)
        for call_id, deltas in self._arguments.items():
            self._call(call_id)["function"]["arguments"] += "".join(deltas)
        self._text.clear()
        self._arguments.clear()

    def _call(self, call_id: str) -> Json:
        calls: list[Json] = self._callers[call_id]["toolCalls"]
        return next(call for call in calls if call["id"] == call_id)

    def _writable(self, message_id: str) -> Json:
        if message_id not in self._own:
            self._replace(jsonable(self._by_id[message_id]))
        return self._by_id[message_id]

    def _replace(self, message: Json) -> None:
        old = self._by_id[message["id"]]
        position = next(n for n in reversed(range(len(self._order))) if self._order[n] is old)
        self._order[position] = self._by_id[message["id"]] = message
        self._own.add(message["id"])
        self._callers.update({call["id"]: message for call in message.get("toolCalls", ())})

    def _add(self, event: Json, position: int | None = None, **fields: Any) -> Json:
        message = present(id=event["messageId"], subagentRunId=event.get("subagentRunId"), **fields)
        self._by_id[message["id"]] = message
        self._own.add(message["id"])
        self._order.insert(len(self._order) if position is None else position, message)
        return message

    def _message_start(self, event: Json) -> None:
        if event["messageId"] not in self._by_id:
            self._add(event, role=event.get("role", "assistant"), name=event.get("name"), content="")
        _merge_metadata(self._writable(event["messageId"]), event)

    def _message_content(self, event: Json) -> None:
        self._text[event["messageId"]].append(event["delta"])

    def _message_end(self, event: Json) -> None:
        _merge_metadata(self._writable(event["messageId"]), event)

    def _encrypted_value(self, event: Json) -> None:
        self._writable(event["entityId"])["encryptedValue"] = event["encryptedValue"]

    def _call_start(self, event: Json) -> None:
        if event["toolCallId"] in self._callers:
            self._writable(self._callers[event["toolCallId"]]["id"])
            return
        function = {"name": event["toolCallName"], "arguments": ""}
        call = {"id": event["toolCallId"], "type": "function", "function": function}
        _merge_metadata(call, event)
        message = self._writable(event["parentMessageId"])
        message.setdefault("toolCalls", []).append(call)
        self._callers[call["id"]] = message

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
        is_known = event["messageId"] in self._by_id
        message = self._writable(event["messageId"]) if is_known else self._add(event)
        if is_known and message["role"] != "activity":
            self._join_deltas()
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
        message = self._writable(event["messageId"])
        message["content"] = patched(message["content"], event["patch"])
        _merge_metadata(message, event)

    def _custom(self, event: Json) -> None:
        if event["name"] == LEFT_OUT and event["value"]["messageId"] in self._by_id:
            message = self._writable(event["value"]["messageId"])
            _merge_metadata(message, {"metadata": {"leftOut": event["value"]["files"]}})

    def _messages_snapshot(self, event: Json) -> None:
        """What the snapshot does not speak for stays, after the message that it followed."""
        given = {message["id"] for message in event["messages"]}
        speaks_for, anchor = _authority(event), None
        kept: defaultdict[str | None, list[Json]] = defaultdict(list)
        for message in self.messages():
            if message["id"] in given:
                anchor = message["id"]
            elif not speaks_for(message):
                kept[anchor].append(message)
        with_kept = (each for m in event["messages"] for each in (m, *kept.get(m["id"], ())))
        self._load([*kept[None], *with_kept] if kept else event["messages"])

    def _state_snapshot(self, event: Json) -> None:
        self.state = event["snapshot"]

    def _state_delta(self, event: Json) -> None:
        self.state = patched_copy(self.state, event["delta"])


_FOLDS: dict[str, Callable[[Transcript, Json], None]] = {
    "TEXT_MESSAGE_START": Transcript._message_start,
    "TEXT_MESSAGE_CONTENT": Transcript._message_content,
    "TEXT_MESSAGE_END": Transcript._message_end,
    "REASONING_MESSAGE_START": Transcript._message_start,
    "REASONING_MESSAGE_CONTENT": Transcript._message_content,
    "REASONING_MESSAGE_END": Transcript._message_end,
    "REASONING_ENCRYPTED_VALUE": Transcript._encrypted_value,
    "TOOL_CALL_START": Transcript._call_start,
    "TOOL_CALL_ARGS": Transcript._call_arguments,
    "TOOL_CALL_RESULT": Transcript._call_result,
    "ACTIVITY_SNAPSHOT": Transcript._activity,
    "ACTIVITY_DELTA": Transcript._activity_delta,
    "CUSTOM": Transcript._custom,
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


def _authority(snapshot: Json) -> Callable[[Json], bool]:
    """`@ag-ui/client`'s rule for which of the messages that a snapshot leaves out are gone."""
    roles = {message["role"] for message in snapshot["messages"]}
    declared = snapshot.get("metadata", {}).get("@ag-ui/client", {})

    def speaks_for(message: Json) -> bool:
        if message["role"] == "activity" and "authoritativeActivityTypes" in declared:
            types = declared["authoritativeActivityTypes"]
            return types is None or message["activityType"] in types
        return message["role"] in roles or message["role"] not in ("activity", "reasoning")

    return speaks_for


def begins_turn(message: Json) -> bool:
    """Whether this is a user's message. An answer to an interrupt is not: it is part of the reply."""
    return message["role"] == "user" and not message.get("metadata", {}).get("answer")


def _merge_metadata(target: Json, event: Json) -> None:
    if "metadata" in event:
        target["metadata"] = {**target.get("metadata", {}), **event["metadata"]}
