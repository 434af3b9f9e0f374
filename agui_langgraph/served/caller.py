"""Who is asking."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from langchain_core.runnables import RunnableConfig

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
