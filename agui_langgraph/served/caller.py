"""Who is asking."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote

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

    @staticmethod
    def address_of(thread_key: str) -> tuple[str, str] | None:
        """The caller id (empty for none) and thread id behind a key, or None if it is no thread's key."""
        if not thread_key.startswith(_SCOPED):
            return "", thread_key
        caller_id, colon, thread_id = thread_key.removeprefix(_SCOPED).partition(":")
        return (unquote(caller_id), thread_id) if colon else None
