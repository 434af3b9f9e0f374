"""The settings that a graph is served under."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass, field

from langchain_core.runnables.schema import StreamEvent
from pydantic import BaseModel
from starlette.requests import Request

from agui_langgraph.protocol.errors import FormatError
from agui_langgraph.protocol.limits import Limits
from agui_langgraph.served.caller import Caller


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options that shape what the graph is given and what its client sees. docs/options.md has each."""

    agent_id: Callable[[StreamEvent], str | None] | None = None
    format_error: FormatError | None = None
    shared_state: Collection[str] = ()
    readonly_state: Collection[str] = ()
    components: Mapping[str, type[BaseModel]] = field(default_factory=dict)
    authenticate: Callable[[Request], Caller | Awaitable[Caller]] | None = None
    client_system_messages: bool = False
    legacy_interrupts: bool = False
    limits: Limits = field(default_factory=Limits)
