"""A run for clients that can only add to what they show: its snapshots become ordinary events.

Besides AG-UI's own, there are three: `REPLACED` (a message's text, or a call's arguments or result, turned
out otherwise), `ROLLED_BACK` and `UNMOUNTED`.
"""

import time
from collections.abc import Iterable, Iterator

from pydantic_core import from_json

from agui_langgraph.dialects.base import Subscription
from agui_langgraph.log.entries import Entry
from agui_langgraph.protocol.content import text_of
from agui_langgraph.protocol.jsonable import Json, parsed_arguments, present
from agui_langgraph.protocol.transcript import MEDIA, REMOVED, Transcript

COMPONENT_FIELDS = ("status", "reason", "parentId", "toolCallId")

_UNSEEN = ("STEP_", "SUBAGENT_")
# Applying a patch is dear, so it is left to the writer that needs the result.
_PATCHES = ("ACTIVITY_DELTA", "STATE_DELTA")


class AppendOnlyEvents:
    def __init__(self, subscription: Subscription) -> None:
        assert subscription.base
        base = subscription.base.view()
        # The thread as of the last event.
        self.view = Transcript(base["messages"], base["state"])
        self._begun: list[Json] = base["begun"]
        self._retracted: set[str] = set()
        self.is_late = subscription.base.seq > 0

    def reply(self) -> list[Json]:
        """All since the last user message. Interrupts and front-end tools spread it over several runs."""
        messages = self.view.messages()
        users = [index for index, message in enumerate(messages) if message["role"] == "user"]
        return messages[users[-1] + 1 :] if users else messages

    def opening(self, *, redraw: bool) -> Iterator[Json]:
        """What stands for the events up to the base. With `redraw`, that is the whole reply so far."""
        events: list[Json] = [{"type": "RUN_STARTED"}]
        if self.view.state and (redraw or self.is_late):
            events.append({"type": "STATE_SNAPSHOT", "snapshot": self.view.state})
        unfinished = {
            event.get("toolCallId") or event["messageId"]
            for event in self._begun
            if not event["type"].startswith(_UNSEEN)
        }
        for message in self.reply() if redraw else ():
            events += _telling(message, unfinished)
        return _stamped(events, time.time_ns() // 1_000_000)

    def events(self, entry: Entry) -> Iterable[Json]:
        kind = entry.type
        if kind == "RUN_STARTED" or kind.startswith(_UNSEEN):
            return ()
        event = from_json(entry.json)
        if kind == "MESSAGES_SNAPSHOT":
            # A clearing snapshot only prepares AG-UI clients for the next.
            is_clearing = event.get("metadata", {}).get("clearing")
            return () if is_clearing else _stamped(self._changes(event), event["timestamp"])
        if kind == "CUSTOM" and event["name"] == "agui.rollback":
            value = event["value"]
            retraction = self._roll_back(value["messageId"], value.get("reason"), value["soft"])
            return _stamped(retraction, event["timestamp"])
        if kind == "ACTIVITY_SNAPSHOT" and event["activityType"] == REMOVED:
            retraction = self._remove(event["messageId"])
            self.view.apply(event)
            return _stamped(retraction, event["timestamp"])
        if kind not in _PATCHES:
            self.view.apply(event)
        return (event,)

    def _roll_back(self, message_id: str, reason: str | None = None, soft: bool = False) -> list[Json]:
        message = self.view.message(message_id)
        # A result either goes with its call or is about to be replaced.
        if message is None or message["role"] == "tool":
            return []
        if not soft:
            self._retracted.add(message_id)
        return [{"type": "ROLLED_BACK", "value": present(reason=reason, soft=soft), **_about(message)}]

    def _remove(self, message_id: str) -> list[Json]:
        message = self.view.message(message_id) or {}
        kind = message.get("activityType")
        if kind not in (None, MEDIA, REMOVED):
            return [{"type": "UNMOUNTED", "activityType": kind, **_about(message)}]
        return [] if kind == REMOVED or message_id in self._retracted else self._roll_back(message_id)

    def _changes(self, snapshot: Json) -> list[Json]:
        held = {message["id"]: message for message in self.view.messages()}
        wanted = {message["id"]: message for message in snapshot["messages"]}
        events = [event for gone in held if gone not in wanted for event in self._remove(gone)]
        self.view.apply(snapshot)
        reply = {message["id"] for message in self.reply()}
        for message_id, message in wanted.items():
            if message_id not in held:
                events += _telling(message, set())
            elif message != held[message_id]:
                events += _differences(held[message_id], message, message_id in reply)
        return events


def question(interrupt: Json) -> Json:
    """An interrupt as one flat object."""
    metadata = interrupt.get("metadata", {})
    return present(
        interruptId=interrupt["id"],
        **{name: value for name, value in interrupt.items() if name not in ("id", "metadata")},
        value=metadata.get("langgraph", {}).get("raw"),
        decisions=metadata.get("decisions"),
    )


def _differences(old: Json, new: Json, is_in_reply: bool) -> Iterator[Json]:
    if "activity" in (old["role"], new["role"]):
        return
    replaced = {"type": "REPLACED", "isInReply": is_in_reply, **_about(new)}
    if text_of(old.get("content")) != (text := text_of(new.get("content"))):
        is_result = new["role"] == "tool"
        value = {"toolCallId": new["toolCallId"], "result": new["content"]} if is_result else {"text": text}
        yield {**replaced, "value": value}
    had = {call["id"]: call["function"]["arguments"] for call in old.get("toolCalls", ())}
    for call in new.get("toolCalls", ()):
        arguments = call["function"]["arguments"]
        if call["id"] not in had:
            yield from _call(new, call, set())
        elif parsed_arguments(arguments) != parsed_arguments(had[call["id"]]):
            yield {**replaced, "value": {"toolCallId": call["id"], "args": arguments}}


def _telling(message: Json, unfinished: set[str]) -> Iterator[Json]:
    """The events that would have made a message."""
    role, content = message["role"], message.get("content")
    about = _about(message)
    if role == "tool":
        yield {"type": "TOOL_CALL_RESULT", "toolCallId": message["toolCallId"], "content": content, **about}
    elif role == "activity" and message["activityType"] != REMOVED:
        fields = {"activityType": message["activityType"], "content": content}
        yield {"type": "ACTIVITY_SNAPSHOT", **fields, **about}
    elif role in ("assistant", "reasoning"):
        kind = "TEXT_MESSAGE" if role == "assistant" else "REASONING_MESSAGE"
        yield {"type": f"{kind}_START", **about}
        if content:
            yield {"type": f"{kind}_CONTENT", "messageId": message["id"], "delta": content}
        for call in message.get("toolCalls", ()):
            yield from _call(message, call, unfinished)
        if message["id"] not in unfinished:
            yield {"type": f"{kind}_END", **about}
        if sealed := message.get("encryptedValue"):
            yield {"type": "REASONING_ENCRYPTED_VALUE", "entityId": message["id"], "encryptedValue": sealed}
        if about["metadata"].get("status") == "superseded":
            value = present(reason=about["metadata"].get("reason"), soft=True)
            yield {"type": "ROLLED_BACK", "value": value, **about}


def _call(message: Json, call: Json, unfinished: set[str]) -> Iterator[Json]:
    yield {
        "type": "TOOL_CALL_START",
        "toolCallId": call["id"],
        "toolCallName": call["function"]["name"],
        "parentMessageId": message["id"],
        "metadata": call.get("metadata") or message.get("metadata", {}),
    }
    if arguments := call["function"]["arguments"]:
        yield {"type": "TOOL_CALL_ARGS", "toolCallId": call["id"], "delta": arguments}
    if call["id"] not in unfinished:
        yield {"type": "TOOL_CALL_END", "toolCallId": call["id"]}


def _about(message: Json) -> Json:
    return {"messageId": message["id"], "metadata": message.get("metadata", {})}


def _stamped(events: list[Json], timestamp: int) -> Iterator[Json]:
    return ({**event, "timestamp": timestamp} for event in events)
