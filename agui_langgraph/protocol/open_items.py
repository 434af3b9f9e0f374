"""What a stream of AG-UI events has begun and not yet ended."""

from agui_langgraph.protocol.jsonable import Json, present

# For each event that opens an item: the event that closes it, and the field that names it.
_SPANS = {
    "STEP_STARTED": ("STEP_FINISHED", "stepName"),
    "TEXT_MESSAGE_START": ("TEXT_MESSAGE_END", "messageId"),
    "REASONING_START": ("REASONING_END", "messageId"),
    "REASONING_MESSAGE_START": ("REASONING_MESSAGE_END", "messageId"),
    "TOOL_CALL_START": ("TOOL_CALL_END", "toolCallId"),
}
_OPENER = {closer: opener for opener, (closer, _) in _SPANS.items()}
_SUBAGENT_ENDS = ("SUBAGENT_FINISHED", "SUBAGENT_ERROR")
BOUNDARIES = frozenset({*_SPANS, *_OPENER, "SUBAGENT_STARTED", *_SUBAGENT_ENDS})


class OpenItems:
    def __init__(self) -> None:
        self.subagents: set[str] = set()
        # Subagents' events stay here after their end, since later ones may name them as their parent.
        self._events: dict[tuple[str | None, ...], Json] = {}

    def follow(self, event: Json) -> None:
        kind = event["type"]
        if kind in _SPANS:
            self._events[_key(kind, event)] = event
        elif kind in _OPENER:
            self._events.pop(_key(_OPENER[kind], event), None)
        elif kind == "SUBAGENT_STARTED":
            self._events[kind, event["subagentRunId"]] = event
            self.subagents.add(event["subagentRunId"])
        elif kind in _SUBAGENT_ENDS:
            self._events[kind, event["subagentRunId"]] = event
            self.subagents.discard(event["subagentRunId"])

    def has(self, opener: str, item_id: str) -> bool:
        """Whether the message, reasoning or call that this type of event begins is open."""
        return (opener, item_id, None) in self._events

    def opening_events(self) -> list[Json]:
        """What a reader who joins now must be told, in order: every subagent so far, and all that is open."""
        return list(self._events.values())

    def closing_events(self) -> list[Json]:
        """The events that end all that is open, the newest first."""
        events = []
        for opener in reversed(self._events.values()):
            kind, subagent = opener["type"], opener.get("subagentRunId")
            if kind in _SPANS:
                closer, name = _SPANS[kind]
                events.append(present(type=closer, **{name: opener[name]}, subagentRunId=subagent))
            elif kind == "SUBAGENT_STARTED" and subagent in self.subagents:
                events.append({"type": "SUBAGENT_FINISHED", "subagentRunId": subagent})
        return events


def _key(opener: str, event: Json) -> tuple[str | None, ...]:
    # Two subagents can each have a step of one name open.
    owner = event.get("subagentRunId") if opener == "STEP_STARTED" else None
    return opener, event[_SPANS[opener][1]], owner
