"""What a dialect is, and what it is given."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

from ag_ui.core import RunAgentInput
from starlette.requests import Request
from starlette.responses import Response

from agui_langgraph.log.catch_up import Start
from agui_langgraph.log.entries import Entry, RunInfo, RunSnapshot
from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.served.settings import Settings

# An encoded event, and the number to reconnect with after it, if there is one.
Frame = tuple[bytes, int | None]


@dataclass(frozen=True)
class Subscription:
    """One reader of one run."""

    info: RunInfo
    # The messages and state that the log's entries are applied to. None unless the dialect `replays`.
    base: RunSnapshot | None
    start: Start
    # The reader's Last-Event-ID, or 0.
    last_seen: int
    graph_name: str
    settings: Settings
    # The request that began the run, if this is the answer to it.
    request: RunAgentInput | None = None
    # The query string of the reader's URL.
    query: Mapping[str, str] = field(default_factory=dict)


class Writer:
    """Rewrites one run's events for one reader."""

    # Whether to call `release` after each batch of entries.
    holds_back = False

    def open(self) -> list[Frame]:
        """What comes ahead of the log's entries."""
        raise NotImplementedError

    def write(self, entry: Entry) -> list[Frame]:
        raise NotImplementedError

    def release(self) -> tuple[list[Frame], float]:
        """What was held back and is now due, and when more will be, by `time.monotonic`."""
        raise NotImplementedError


class Exchange(Protocol):
    """One authenticated request to a dialect's route. Its methods raise `RequestError` to refuse it."""

    request: Request
    # A digest of the body, to recognise the same request if it is sent again. `json` sets this and the next.
    fingerprint: str
    # Whether the body was so large that its oldest messages were left out. The thread has them.
    skipped_messages: bool

    async def json(self) -> Any:
        """The body, checked against the `Limits`."""

    async def read(self) -> RunAgentInput:
        """The body, as the dialect reads it."""

    async def read_thread(self, thread_id: str, *, limit: int | None = None) -> Json:
        """What `GET /threads/{threadId}` would answer this caller. `limit` counts turns from the end."""

    async def stream(self, run_input: RunAgentInput) -> Response:
        """Start a run, and stream what the dialect's writer makes of it."""

    async def collect(self, run_input: RunAgentInput) -> list[Json]:
        """Start a run, and return all that the dialect's writer makes of it. A disconnect cancels the run."""

    async def rejoin(self, thread_id: str, run_id: str | None = None) -> Response:
        """Stream the thread's active run, or else the named one, from its start. 204 if there is neither."""


Handler = Callable[[Exchange], Awaitable[Response]]


class Dialect(ABC):
    """One client's protocol: how its requests read, how a run is written for it, and on which routes."""

    # For `?dialect=` and `GraphAdapter.respond(dialect=)`.
    name: ClassVar[str]
    # Where a POST starts a run.
    path: ClassVar[str]
    # Added to its streaming responses.
    headers: ClassVar[Mapping[str, str]] = {}
    # Whether its writer keeps state, and so must be given the whole log again when a reader reconnects.
    replays: ClassVar[bool] = True
    # Whether its frames have sequence numbers. If so, it is offered as NDJSON too, and readers can reconnect.
    numbered: ClassVar[bool] = False
    # Whether its events already have their number in a `seq` field, so that NDJSON need not add one.
    events_hold_seq: ClassVar[bool] = False

    @abstractmethod
    async def read(self, body: Any, exchange: Exchange) -> RunAgentInput:
        """What a request asks for. Raise `RequestError` or pydantic's `ValidationError` to refuse it."""

    @abstractmethod
    def writer(self, subscription: Subscription) -> Writer: ...

    def routes(self) -> Mapping[str, Handler]:
        """Handlers by method and Starlette path, such as `"GET /models/{name}"`."""
        return {f"POST {self.path}": self.run}

    async def run(self, exchange: Exchange) -> Response:
        """Answer a POST that starts a run."""
        return await exchange.stream(await exchange.read())

    def history(self, thread: Json, settings: Settings, *, is_last_page: bool) -> Json:
        """The answer to `GET /threads/{threadId}?dialect=NAME`, given the one in AG-UI's terms."""
        return thread

    def refusal(self, error: RequestError) -> Json:
        """The body of an error response on its routes."""
        return error.body()
