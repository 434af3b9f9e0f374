"""Deltas that no reader has asked for yet, to be sent as one event for each message."""

from asyncio import TimerHandle
from collections.abc import Mapping
from itertools import chain
from typing import Any

from agui_langgraph.protocol.jsonable import encode

# For each event that can be joined to the one before it: the field with its id, and the one that grows.
JOINABLE = {
    "TEXT_MESSAGE_CONTENT": ("messageId", "delta"),
    "REASONING_MESSAGE_CONTENT": ("messageId", "delta"),
    "TOOL_CALL_ARGS": ("toolCallId", "delta"),
    "ACTIVITY_DELTA": ("messageId", "patch"),
}
# What Python spends on a piece besides its text.
_PIECE_OVERHEAD = 56


class HeldDeltas:
    """Holds deltas of one event type. Joining reorders only those of different messages, which is safe."""

    def __init__(self) -> None:
        self.type = ""
        self.size = 0
        # With `Limits.join_window`: the timer that releases them, and the ids that have had a first delta.
        self.window: TimerHandle | None = None
        self.flowing: set[str] = set()
        # By id, the first event and all the pieces.
        self._held: dict[str, tuple[Mapping[str, Any], list[Any]]] = {}

    def add(self, event: Mapping[str, Any]) -> str:
        """Returns the id of the message or call."""
        self.type = event["type"]
        id_field, grows = JOINABLE[self.type]
        key: str = event[id_field]
        piece = event[grows]
        if key in self._held:
            self._held[key][1].append(piece)
        else:
            self._held[key] = (event, [piece])
        self.size += len(piece if grows == "delta" else encode(piece)) + _PIECE_OVERHEAD
        return key

    def take(self) -> list[Mapping[str, Any]]:
        if self.window:
            self.window.cancel()
            self.window = None
        grows = JOINABLE[self.type][1]
        events = []
        for event, pieces in self._held.values():
            if len(pieces) > 1:
                event = {**event, grows: "".join(pieces) if grows == "delta" else list(chain(*pieces))}
            events.append(event)
        self._held.clear()
        self.size = 0
        return events
