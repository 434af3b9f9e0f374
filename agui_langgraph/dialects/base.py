"""What a dialect is."""

from typing import Any, Protocol

from ag_ui.core import RunAgentInput

from agui_langgraph.options import Settings
from agui_langgraph.runs.log import Base, Entry, RunInfo


class Writer(Protocol):
    """Rewrites one run's events for one reader."""

    def write(self, entry: Entry) -> list[bytes]:
        """JSON objects, any number of them."""


class Dialect(Protocol):
    # Whether its writer must see every event since the log's base, even those that the reader has.
    replays: bool

    def read(self, body: Any) -> RunAgentInput:
        """Raises `RequestError`, or pydantic's `ValidationError`."""

    def writer(self, info: RunInfo, base: Base | None, settings: Settings) -> Writer: ...
