"""What a dialect is."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ag_ui.core import RunAgentInput

from agui_langgraph.log.catch_up import Start
from agui_langgraph.log.entries import Entry, RunInfo, RunSnapshot
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.served.settings import Settings

# An event, and the number to reconnect with after it, if there is one.
Frame = tuple[bytes, int | None]
# A thread's id -> what `GET /threads/{threadId}` would answer.
ReadThread = Callable[[str], Awaitable[Json]]


@dataclass(frozen=True)
class Subscription:
    """One reader of one run."""

    info: RunInfo
    base: RunSnapshot | None
    start: Start
    last_seen: int
    graph_name: str
    settings: Settings
    # The request that began the run, if this is the answer to it.
    request: RunAgentInput | None = None


class Writer:
    """Rewrites one run's events for one reader."""

    # Whether it has `release`.
    holds_back = False

    def open(self) -> list[Frame]:
        """What comes ahead of the log's entries."""
        raise NotImplementedError

    def write(self, entry: Entry) -> list[Frame]:
        raise NotImplementedError

    def release(self) -> tuple[list[Frame], float]:
        """What was held back and is now due, and when more will be, by `time.monotonic`."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Dialect:
    # Raises `RequestError`, or pydantic's `ValidationError`.
    read: Callable[[Any, ReadThread], Awaitable[RunAgentInput]]
    writer: Callable[[Subscription], Writer]
    # Its writer keeps state, so it reads from the log's base whatever the reader has seen.
    replays: bool = False
    # A new message cancels the interrupts that it ignores, instead of being refused.
    cancels_ignored_interrupts: bool = False
    # Its events have sequence numbers: it comes as NDJSON too, and on the events route.
    numbered: bool = True
    headers: Mapping[str, str] = field(default_factory=dict)
