"""A small table of named values, kept in a checkpointer.

A checkpointer has no call to update or delete one row, but it has pending writes. Each belongs to a
checkpoint and a task, and a write to the error channel replaces that task's earlier one. So one empty
checkpoint is a table, and a task id is a row's name. Workers that set different rows never overwrite each
other, one read returns the whole table, and `aprune` keeps it, as the newest checkpoint of its namespace.
"""

from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver

from agui_langgraph.upstream.checkpoints import address, put_empty

# The channel whose writes every checkpointer replaces instead of ignoring a second one.
REPLACING_CHANNEL = "__error__"
_CHECKPOINT_ID = "00000000-0000-6000-8000-000000000000"


class Slots:
    def __init__(self, saver: BaseCheckpointSaver[Any], thread_key: str, namespace: str) -> None:
        """The namespace must have no colon: `aprune` takes one with a colon for a finished subgraph's."""
        self._saver = saver
        self._thread_key = thread_key
        self._namespace = namespace

    async def read(self) -> dict[str, Any] | None:
        """None if the table was never created."""
        saved = await self._saver.aget_tuple(self._config())
        return None if saved is None else {name: value for name, _, value in saved.pending_writes or ()}

    async def create(self) -> None:
        """Keeps the rows of a table that exists, so two workers may both call it."""
        await put_empty(self._saver, self._thread_key, self._namespace, _CHECKPOINT_ID)

    async def set(self, name: str, value: Any) -> None:
        await self._saver.aput_writes(self._config(), [(REPLACING_CHANNEL, value)], name)

    def _config(self) -> RunnableConfig:
        return address(self._thread_key, self._namespace, _CHECKPOINT_ID)
