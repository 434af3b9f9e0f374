"""The options of `GraphAdapter` and `create_app`."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, TypedDict
from urllib.parse import quote

if TYPE_CHECKING:
    from langchain_core.runnables import RunnableConfig
    from langchain_core.runnables.schema import StreamEvent
    from pydantic import BaseModel
    from starlette.requests import Request

    from agui_langgraph.errors import FormatError
    from agui_langgraph.runs.metrics import RunMetrics
    from agui_langgraph.runs.store import Store

MB = 1024 * 1024
_SCOPED = "agui:"


@dataclass(frozen=True)
class Caller:
    """Who is asking. `id` scopes threads and runs; `config` and `context` reach the graph."""

    id: str | None = None
    config: RunnableConfig | None = None
    context: Any = None

    def __post_init__(self) -> None:
        if self.id is not None and not (isinstance(self.id, str) and self.id):
            raise ValueError(f"Caller.id must be a non-empty string, not {self.id!r}.")

    def thread_key(self, thread_id: str) -> str:
        """The `thread_id` under which the checkpointer holds this caller's thread."""
        if self.id is None and not thread_id.startswith(_SCOPED):
            return thread_id
        return f"{_SCOPED}{quote(self.id or '', safe='')}:{thread_id}"


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Sizes in bytes and times in seconds. docs/limits.md explains each."""

    body_bytes: int = 32 * MB
    id_length: int = 256
    concurrent_runs: int = 1000
    idle_time: float = 600
    total_time: float = 3600
    stop_time: float = 5
    heartbeat: float = 3
    grace_period: float = 30
    reader_stall: float = 60
    backlog_bytes: int = MB // 2
    join_window: float = 0
    retention: float = 300
    log_bytes: int = 8 * MB
    total_log_bytes: int = 512 * MB

    def __post_init__(self) -> None:
        for limit in fields(self):
            value = getattr(self, limit.name)
            may_be_zero = limit.name in ("join_window", "grace_period", "retention")
            if not isinstance(value, int | float) or not (value > 0 or (value == 0 and may_be_zero)):
                raise ValueError(f"Limits.{limit.name} must be a positive number, not {value!r}.")


class Options(TypedDict, total=False):
    """docs/options.md explains each."""

    agent_id: Callable[[StreamEvent], str | None] | None
    format_error: FormatError | None
    shared_state: Collection[str]
    readonly_state: Collection[str]
    components: Mapping[str, type[BaseModel]]
    authenticate: Callable[[Request], Caller | Awaitable[Caller]] | None
    client_system_messages: bool
    legacy_interrupts: bool
    limits: Limits
    store: Store | None
    on_run_end: Callable[[RunMetrics], object] | None


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`Options` with their defaults."""

    agent_id: Callable[[StreamEvent], str | None] | None = None
    format_error: FormatError | None = None
    shared_state: Collection[str] = ()
    readonly_state: Collection[str] = ()
    components: Mapping[str, type[BaseModel]] = field(default_factory=dict)
    authenticate: Callable[[Request], Caller | Awaitable[Caller]] | None = None
    client_system_messages: bool = False
    legacy_interrupts: bool = False
    limits: Limits = field(default_factory=Limits)
    store: Store | None = None
    on_run_end: Callable[[RunMetrics], object] | None = None
