"""A run for clients that can only add to what they show: its snapshots become ordinary events."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic_core import from_json

from agui_langgraph.dialects import redraw
from agui_langgraph.dialects.base import Frame, Subscription, Writer
from agui_langgraph.dialects.events import AppendOnlyEvent
from agui_langgraph.log.entries import Entry
from agui_langgraph.protocol.events import TERMINAL, Terminal
from agui_langgraph.protocol.jsonable import Json, encode, present
from agui_langgraph.protocol.transcript import (
    ANSWER,
    DATA,
    LEFT_OUT,
    MEDIA,
    REMOVED,
    ROLLBACK,
    Transcript,
    begins_turn,
)
from agui_langgraph.threads import bookmark

COMPONENT_FIELDS = ("status", "reason", "parentId", "toolCallId")

_DELTAS = frozenset(("TEXT_MESSAGE_CONTENT", "REASONING_MESSAGE_CONTENT", "TOOL_CALL_ARGS"))
_SKIPPED_PREFIXES = ("RUN_STARTED", "STEP_", "SUBAGENT_")
# A recap is a closing snapshot that only repeats what the run has sent. These bytes near the end of a logged
# one identify it, so that a large state need not be parsed only to be skipped.
_RECAP = b',"metadata":{"recap":true},"timestamp":'


class AppendOnlyWriter(Writer, ABC):
    """Implement `handle`, and call `send` from it.

    `handle` gets RUN_STARTED, then the run's events, then RUN_FINISHED or RUN_ERROR. It gets no steps,
    subagents or message snapshots. Every message and tool call is ended before the run is.
    """

    def __init__(self, subscription: Subscription) -> None:
        assert subscription.base
        base = subscription.base.view()
        self.subscription = subscription
        # The thread as of the event being handled. Patches to state and props are not applied to it, since
        # that is costly and few writers need it.
        self.view = Transcript(base["messages"], without_bookmark(base["state"]))
        # When the event being handled was logged, in milliseconds.
        self.timestamp = time.time_ns() // 1_000_000
        # Whether the start of the run was trimmed from the log.
        self.is_late = subscription.base.seq > 0
        # Whether to begin with the reply so far, for a reader who has none of it.
        self.redraws = self.is_late
        self.frames: list[Frame] = []
        for event in base["begun"]:
            self.view.apply(event)
        # The state that the reader has, or None if it has been patched since it was last sent whole.
        self._sent_state: Json | None = {}
        self._retracted: set[str] = set()
        self._left_out: dict[str, list[Json]] = {}
        # Open messages that the writer is told of only as they end, such as a user's answer to an interrupt.
        self._withheld = {event["messageId"] for event in base["begun"] if event.get("role") == "user"}

    @abstractmethod
    def handle(self, event: AppendOnlyEvent) -> None: ...

    def send(self, event: Json | str) -> None:
        """Send an object as JSON, or one line of text as it is, such as `[DONE]`."""
        self.frames.append((event.encode() if isinstance(event, str) else encode(event), None))

    def turn(self) -> list[Json]:
        """The last user message and its reply. Interrupts and front-end tools spread that over runs."""
        messages = self.view.messages()
        start = next((n for n in reversed(range(len(messages))) if begins_turn(messages[n])), 0)
        return messages[start:]

    def open(self) -> list[Frame]:
        info = self.subscription.info
        self.handle({"type": "RUN_STARTED", "threadId": info.thread_id, "runId": info.run_id})
        # These clients do not send their state back, so each run begins with all of it.
        self._handle_all(self._state({"type": "STATE_SNAPSHOT", "snapshot": self.view.state}))
        still_open = {event.get("toolCallId") or event.get("messageId", "") for event in self.view.begun()}
        turn = self.turn()
        # A turn that has only its user message is redrawn too. The client shows that message itself, so
        # this gives at most one event, which says that a file was left out of it.
        for message in turn if self.redraws or (len(turn) == 1 and begins_turn(turn[0])) else ():
            self._handle_all(redraw.events_of(message, still_open))
        return self.take_frames()

    def write(self, entry: Entry) -> list[Frame]:
        if entry.type.startswith(_SKIPPED_PREFIXES) or (
            entry.type == "STATE_SNAPSHOT" and _RECAP in entry.json[-80:]
        ):
            return []
        logged = from_json(entry.json)
        self.timestamp = logged["timestamp"]
        if entry.type in _DELTAS and not self._withheld:
            self.view.apply(logged)
            self.handle(logged)
        else:
            self._handle_all(self._fold(logged))
        return self.take_frames()

    def take_frames(self) -> list[Frame]:
        frames, self.frames = self.frames, []
        return frames

    def _handle_all(self, events: Iterable[AppendOnlyEvent]) -> None:
        for event in events:
            if event["type"] == "FILES_LEFT_OUT":  # both a snapshot and an event may report the same files
                if self._left_out.get(event["messageId"]) == event["files"]:
                    continue
                self._left_out[event["messageId"]] = event["files"]
            self.handle(event)

    def _fold(self, logged: Any) -> Iterable[AppendOnlyEvent]:
        """Apply a logged event to the view, and return what the writer is told of it."""
        match logged["type"]:
            case "MESSAGES_SNAPSHOT":
                # A clearing snapshot only empties an AG-UI client for the next one. A recap changes nothing.
                is_news = logged.get("metadata", {}).keys().isdisjoint(("clearing", "recap"))
                return self._snapshot(logged) if is_news else ()
            case "STATE_SNAPSHOT" | "STATE_DELTA":
                return self._state(logged)
            case "ACTIVITY_DELTA":
                return (logged,)
            case "CUSTOM" if logged["name"] == ROLLBACK:
                value = logged["value"]
                return self._roll_back(value["messageId"], value.get("reason"), soft=value["soft"])
            case "CUSTOM" if logged["name"] == LEFT_OUT:
                self.view.apply(logged)
                message_id, files = logged["value"]["messageId"], logged["value"]["files"]
                return [{"type": "FILES_LEFT_OUT", "messageId": message_id, "files": files, "metadata": {}}]
            case "ACTIVITY_SNAPSHOT" if logged["activityType"] == ANSWER:
                return ()
            case "ACTIVITY_SNAPSHOT" if logged["activityType"] == REMOVED:
                removal = self._remove(logged["messageId"])
                self.view.apply(logged)
                return removal
            case "TEXT_MESSAGE_START":
                return self._text_start(logged)
            case "TEXT_MESSAGE_END":
                return self._text_end(logged)
            case kind if kind in TERMINAL:
                return self._close_and_end(logged)
        self.view.apply(logged)
        return () if logged.get("messageId") in self._withheld else (logged,)

    def _text_start(self, logged: Any) -> Iterable[AppendOnlyEvent]:
        message_id, metadata = logged["messageId"], logged.get("metadata", {})
        # AG-UI can change a message's metadata only by opening and closing it again.
        only_marks = "inner" in metadata and self.view.has(message_id)
        self.view.apply(logged)
        if only_marks or logged.get("role") == "user":
            self._withheld.add(message_id)
            return ()
        # What an agent says inside a tool call is known to be inner by that alone.
        if metadata.get("inner") and "parentToolCallId" not in metadata:
            return logged, redraw.marked_inner({"id": message_id, "metadata": metadata})
        return (logged,)

    def _text_end(self, logged: Any) -> Iterable[AppendOnlyEvent]:
        self.view.apply(logged)
        if logged["messageId"] not in self._withheld:
            return (logged,)
        self._withheld.remove(logged["messageId"])
        message = self.view.message(logged["messageId"]) or {}
        return redraw.events_of(message) if message["role"] == "user" else (redraw.marked_inner(message),)

    def _state(self, logged: Any) -> Iterable[AppendOnlyEvent]:
        if logged["type"] == "STATE_DELTA":
            patch = [change for change in logged["delta"] if change["path"].split("/")[1:2] != [bookmark.KEY]]
            if not patch:
                return ()
            self._sent_state = None
            logged["delta"] = patch
            return (logged,)
        state = without_bookmark(logged["snapshot"])
        if state == self._sent_state:
            return ()
        self.view.state = self._sent_state = logged["snapshot"] = state
        return (logged,)

    def _roll_back(self, message_id: str, reason: str | None = None, *, soft: bool) -> list[AppendOnlyEvent]:
        message = self.view.message(message_id)
        # A tool result needs no event: either its call is taken back too, or it is about to be replaced.
        if message is None or message["role"] == "tool":
            return []
        if not soft:
            self._retracted.add(message_id)
        return [redraw.rolled_back(message, reason, soft=soft)]

    def _remove(self, message_id: str) -> list[AppendOnlyEvent]:
        message = self.view.message(message_id) or {}
        kind = message.get("activityType")
        if kind is not None and kind not in (MEDIA, DATA, REMOVED, ANSWER):
            return [{"type": "UNMOUNTED", "activityType": kind, **redraw.about(message)}]
        is_already_reported = kind in (REMOVED, ANSWER) or message_id in self._retracted
        return [] if is_already_reported else self._roll_back(message_id, soft=False)

    def _snapshot(self, snapshot: Json) -> list[AppendOnlyEvent]:
        held = {message["id"]: message for message in self.view.messages()}
        wanted = {message["id"]: message for message in snapshot["messages"]}
        events = [event for gone in held if gone not in wanted for event in self._remove(gone)]
        self.view.apply(snapshot)
        reply = {message["id"] for message in self.turn() if not begins_turn(message)}
        for message_id, message in wanted.items():
            if message_id not in held:
                # The client can add only to this reply, not to the turns before it.
                events += redraw.events_of(message) if message_id in reply else ()
            elif message != held[message_id]:
                events += redraw.changes(held[message_id], message, is_in_reply=message_id in reply)
        return events

    def _close_and_end(self, terminal: Terminal) -> Iterator[AppendOnlyEvent]:
        """End the messages and calls that are still open, as they are if the run's worker was lost."""
        for end in self.view.open.closing_events():
            if end["type"] == "TOOL_CALL_END":
                yield from self._fold(end)
            elif end["type"].endswith("MESSAGE_END"):
                yield from self._fold({**end, "metadata": {"status": "incomplete"}})
        yield terminal


def finish_reason(turn: list[Json]) -> str | None:
    """Why the turn's last model call ended, unless that was normal."""
    last = next((message for message in reversed(turn) if message["role"] == "assistant"), {})
    reason: str | None = last.get("metadata", {}).get("finishReason")
    return reason


def flat_interrupt(interrupt: Json) -> Json:
    """An AG-UI interrupt with the graph's own value and the allowed decisions taken out of its metadata."""
    metadata = interrupt.get("metadata", {})
    return present(
        interruptId=interrupt["id"],
        **{name: value for name, value in interrupt.items() if name not in ("id", "metadata")},
        value=metadata.get("langgraph", {}).get("raw"),
        decisions=metadata.get("decisions"),
    )


def without_bookmark(state: Json) -> Json:
    """`_agui` is for AG-UI clients to send back. These clients state their intent instead."""
    return {key: value for key, value in state.items() if key != bookmark.KEY}
