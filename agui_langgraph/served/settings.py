"""The settings that a graph is served under."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from langchain_core.runnables.schema import StreamEvent
from langgraph.checkpoint.base import BaseCheckpointSaver
from pydantic import BaseModel
from starlette.requests import Request

from agui_langgraph.protocol.errors import FormatError
from agui_langgraph.protocol.limits import Limits
from agui_langgraph.served.caller import Caller


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options that shape what the graph is given and what its client sees. docs/reference.md has each."""

    checkpointer: BaseCheckpointSaver[Any] | None = None
    messages_key: str | None = None
    input_key: str | None = None
    output_key: str | None = None
    context: Any = None
    client_context: Collection[str] = ()
    hide: Collection[str] = ()
    media_hosts: Collection[str] = ()
    on_busy: Literal["reject", "queue", "replace"] = "reject"
    agent_id: Callable[[StreamEvent], str | None] | None = None
    format_error: FormatError | None = None
    shared_state: Collection[str] = ()
    readonly_state: Collection[str] = ()
    components: Mapping[str, type[BaseModel]] = field(default_factory=dict)
    authenticate: Callable[[Request], Caller | Awaitable[Caller]] | None = None
    single_user: bool = False
    client_system_messages: bool = False
    legacy_interrupts: bool = False
    limits: Limits = field(default_factory=Limits)

    def __post_init__(self) -> None:
        for option in ("client_context", "hide", "media_hosts", "shared_state", "readonly_state"):
            if isinstance(value := getattr(self, option), str):
                raise TypeError(f"{option} is a list of names: write [{value!r}].")
        if self.single_user and self.authenticate:
            raise ValueError("single_user is for a server without authenticate. Remove one of them.")
        if self.on_busy not in ("reject", "queue", "replace"):
            raise ValueError(f"on_busy must be 'reject', 'queue' or 'replace', not {self.on_busy!r}.")
