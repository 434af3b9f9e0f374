"""The options of `GraphAdapter` and `create_app`."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Any, Literal, TypedDict

from langchain_core.runnables.schema import StreamEvent
from langgraph.checkpoint.base import BaseCheckpointSaver
from pydantic import BaseModel
from starlette.requests import Request

from agui_langgraph.dialects import Dialect
from agui_langgraph.log.store import Store
from agui_langgraph.protocol.errors import FormatError
from agui_langgraph.protocol.limits import Limits
from agui_langgraph.runs.metrics import RunMetrics
from agui_langgraph.served.caller import Caller


class Options(TypedDict, total=False):
    """docs/reference.md explains each."""

    checkpointer: BaseCheckpointSaver[Any] | None
    messages_key: str | None
    input_key: str | None
    output_key: str | None
    context: Any
    client_context: Collection[str]
    hide: Collection[str]
    media_hosts: Collection[str]
    on_busy: Literal["reject", "queue", "replace"]
    agent_id: Callable[[StreamEvent], str | None] | None
    format_error: FormatError | None
    shared_state: Collection[str]
    readonly_state: Collection[str]
    components: Mapping[str, type[BaseModel]]
    authenticate: Callable[[Request], Caller | Awaitable[Caller]] | None
    single_user: bool
    client_system_messages: bool
    legacy_interrupts: bool
    dialects: Collection[Dialect] | None
    limits: Limits
    store: Store | None
    on_run_end: Callable[[RunMetrics], object] | None
