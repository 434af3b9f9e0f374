"""Recordings: JSON Lines with a header, then the AG-UI events of one run or more.

Each `RUN_STARTED` has the messages and state that its run began with, in `input`.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path

from ag_ui.core import Event
from pydantic import TypeAdapter, ValidationError

from agui_langgraph.cli.errors import UsageError
from agui_langgraph.protocol.content import text_of
from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.events import TERMINAL
from agui_langgraph.protocol.jsonable import Json, encode, present
from agui_langgraph.protocol.transcript import Transcript

FORMAT = "agui-langgraph-recording"
VERSION = 1
_OPENER_OF_DELTA = {
    "TEXT_MESSAGE_CONTENT": "TEXT_MESSAGE_START",
    "REASONING_MESSAGE_CONTENT": "REASONING_MESSAGE_START",
    "TOOL_CALL_ARGS": "TOOL_CALL_START",
}


@dataclass
class RecordedRun:
    start: Json
    # Those after the start. The last is not terminal if the recording broke off.
    events: list[Json] = field(default_factory=list)

    @property
    def question(self) -> str:
        asked = [message for message in self.opening_view().messages() if message["role"] == "user"]
        return (text_of(asked[-1]["content"]) if asked else "") or "Play the recording"

    @property
    def is_over(self) -> bool:
        return bool(self.events) and self.events[-1]["type"] in TERMINAL

    def opening_view(self) -> Transcript:
        began_with = deepcopy(self.start.get("input") or {})
        return Transcript([present(**m) for m in began_with.get("messages", ())], began_with.get("state"))


@contextmanager
def writing(path: Path, run_input: Json) -> Iterator[Callable[[Json], None]]:
    """A function that records an event. Each is on disk at once, so a run that dies leaves its start."""
    try:
        file = path.open("wb", buffering=0)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None

    def record(line: Json) -> None:
        file.write(
            encode({**line, "input": run_input} if line.get("type") == "RUN_STARTED" else line) + b"\n"
        )

    with file:
        record({"format": FORMAT, "version": VERSION})
        yield record


def read(path: Path) -> list[RecordedRun]:
    try:
        lines = [(n, line) for n, line in enumerate(path.read_bytes().splitlines(), 1) if line.strip()]
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    reader = _Reader()
    for number, line in lines:
        try:
            (_check_header if number == lines[0][0] else reader.add)(_parse(line))
        except ValueError as error:
            raise UsageError(f"{path}, line {number}: {error}.") from None
    if not reader.runs:
        raise UsageError(f"{path} holds no run.")
    return reader.runs


def _parse(line: bytes) -> Json:
    try:
        value = json.loads(line)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
        ) from None
    except RecursionError:
        raise ValueError("nested too deeply") from None
    if not isinstance(value, dict):
        raise ValueError("not a JSON object")
    return value


def _check_header(header: Json) -> None:
    if header.get("format") != FORMAT or not isinstance(header.get("version"), int):
        raise ValueError(f'a recording starts with {{"format": "{FORMAT}", "version": {VERSION}}}')
    if header["version"] > VERSION:
        raise ValueError(
            f"version {header['version']} needs a newer agui-langgraph; this one reads {VERSION}"
        )


class _Reader:
    """Plays each event as it is read, so that one that could not be replayed is found by its line."""

    def __init__(self) -> None:
        self.runs: list[RecordedRun] = []
        self._view = Transcript()
        self._events: TypeAdapter[Event] = TypeAdapter(Event)

    def add(self, event: Json) -> None:
        try:
            self._events.validate_json(encode(event), strict=True, by_name=False)
        except ValidationError as error:
            problem = "its type is missing or unknown" if not error.errors()[0]["loc"] else None
            raise ValueError(f"not an AG-UI event ({problem or RequestError.invalid(error)})") from None
        if event["type"] == "RUN_STARTED":
            self.runs.append(RecordedRun(event))
            self._view = self.runs[-1].opening_view()
            return
        if not self.runs or self.runs[-1].is_over:
            raise ValueError(f"{event['type']} is outside any run")
        try:
            self._view.apply(deepcopy(event))
            opener = _OPENER_OF_DELTA.get(event["type"])
            if opener and not self._view.open.has(opener, event.get("toolCallId") or event["messageId"]):
                raise LookupError
        except Exception:
            raise ValueError(f"{event['type']} refers to something that no earlier line made") from None
        self.runs[-1].events.append(event)
