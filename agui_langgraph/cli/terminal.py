"""A run as text, by agent."""

import os
import re
from collections import deque
from dataclasses import dataclass, field
from typing import Any, TextIO

from agui_langgraph.protocol.content import text_of
from agui_langgraph.protocol.events import TERMINAL
from agui_langgraph.protocol.jsonable import Json, encode
from agui_langgraph.protocol.transcript import REMOVED, ROLLBACK

# A model must not be able to move the cursor, or retitle the window.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_COLOURS = (35, 36, 33, 32, 34, 31)
_GIST_LENGTH = 200


@dataclass
class _Passage:
    agent: str
    # Written before the first text, so that a passage with none leaves no trace.
    lead: str = ""
    is_aside: bool = False
    is_open: bool = True
    has_begun: bool = False
    unwritten: list[str] = field(default_factory=list)


class Terminal:
    """One passage at a time streams live. Others wait their turn, so that agents never mix."""

    def __init__(self, out: TextIO) -> None:
        self._out = out
        self._has_colour = out.isatty() and not os.environ.get("NO_COLOR")
        self._queue: deque[_Passage] = deque()
        self._open: dict[str, _Passage] = {}
        self._calls: dict[str, str] = {}
        self._agents: list[str] = []
        self._speaker: str | None = None

    def show(self, event: Json) -> None:
        kind, metadata = event["type"], event.get("metadata") or {}
        agent = metadata.get("agentId", self._speaker or "agent")
        item = f"call:{event['toolCallId']}" if "toolCallId" in event else event.get("messageId", "")
        match kind:
            case "TEXT_MESSAGE_START":
                self._begin(item, _Passage(agent))
            case "REASONING_MESSAGE_START":
                self._begin(item, _Passage(agent, "(thinking) ", is_aside=True))
            case "TOOL_CALL_START":
                self._calls[event["toolCallId"]] = event["toolCallName"]
                self._begin(item, _Passage(agent, f"→ {event['toolCallName']} ", is_aside=True))
            case "TEXT_MESSAGE_CONTENT" | "REASONING_MESSAGE_CONTENT" | "TOOL_CALL_ARGS":
                self._open[item].unwritten.append(event["delta"])
            case "TEXT_MESSAGE_END" | "REASONING_MESSAGE_END" | "TOOL_CALL_END":
                self._open.pop(item).is_open = False
            case _ if note := self._note(event, metadata):
                self._queue.append(_Passage(agent, is_aside=True, is_open=False, unwritten=[note]))
        self._write_what_is_due()
        if kind in TERMINAL:
            self._write("\n" + "".join(f"{line}\n" for line in _closing_lines(event, self._calls)))
        self._out.flush()

    def _note(self, event: Json, metadata: Json) -> str | None:
        match event:
            case {"type": "TOOL_CALL_RESULT"}:
                duration = f", {metadata['durationMs']} ms" if "durationMs" in metadata else ""
                name = self._calls.get(event["toolCallId"], "tool")
                return f"← {name} ({metadata.get('status')}{duration}) {_gist(text_of(event['content']))}"
            case {"type": "ACTIVITY_SNAPSHOT", "activityType": name} if name != REMOVED:
                return f"[{name}] {_gist(event['content'].get('title') or '')}".rstrip()
            case {"type": "CUSTOM", "name": "agui.status"}:
                return f"… {event['value']['message']}"
            case {"type": "CUSTOM", "name": name} if name == ROLLBACK:
                return f"(rolled back: {event['value']['reason']})"
        return None

    def _begin(self, item: str, passage: _Passage) -> None:
        self._open[item] = passage
        self._queue.append(passage)

    def _write_what_is_due(self) -> None:
        while self._queue:
            passage = self._queue[0]
            if not passage.has_begun and passage.is_open:
                # A message with no text yet, as one with only tool calls, holds nothing up.
                passage = next((each for each in self._queue if each.unwritten), passage)
                self._queue.remove(passage)
                self._queue.appendleft(passage)
            if passage.unwritten:
                self._continue(passage)
            if passage.is_open:
                return
            self._write("\n" if passage.has_begun else "")
            self._queue.popleft()

    def _continue(self, passage: _Passage) -> None:
        if not passage.has_begun:
            self._introduce(passage.agent)
            passage.unwritten.insert(0, passage.lead)
            self._write("  ")
        self._write("".join(passage.unwritten).replace("\n", "\n  "), "2" if passage.is_aside else "")
        passage.has_begun, passage.unwritten = True, []

    def _introduce(self, agent: str) -> None:
        if agent == self._speaker:
            return
        if agent not in self._agents:
            self._agents.append(agent)
        self._write("\n" if self._speaker else "")
        self._write(agent, f"1;{_COLOURS[self._agents.index(agent) % len(_COLOURS)]}")
        self._write("\n")
        self._speaker = agent

    def _write(self, text: str, style: str = "") -> None:
        text = _CONTROL.sub("\ufffd", text.replace("\r", ""))
        self._out.write(f"\x1b[{style}m{text}\x1b[0m" if style and self._has_colour else text)


def _closing_lines(event: Json, calls: dict[str, str]) -> list[str]:
    outcome = event.get("outcome") or {}
    if event["type"] == "RUN_ERROR":
        lines = [f"Failed: {event['message']}"]
    elif outcome.get("type") == "interrupt":
        lines = [f"Waiting for an answer: {_asked(each, calls)}" for each in outcome["interrupts"]]
    else:
        lines = ["Stopped." if outcome.get("type") == "cancelled" else "Done."]
    for usage in event.get("usage") or ():
        tokens = f"{usage.get('inputTokens', 0)} tokens in, {usage.get('outputTokens', 0)} out"
        lines.append(f"{usage.get('model', 'Model')}: {tokens}")
    return lines


def _asked(interrupt: Json, calls: dict[str, str]) -> str:
    if name := calls.get(interrupt.get("toolCallId", "")):
        return f"allow {name}?"
    raw = interrupt.get("metadata", {}).get("langgraph", {}).get("raw")
    return _gist(interrupt.get("message") or raw or interrupt["reason"])


def _gist(value: Any) -> str:
    text = " ".join((value if isinstance(value, str) else encode(value).decode()).split())
    return text if len(text) <= _GIST_LENGTH else f"{text[:_GIST_LENGTH]}…"
