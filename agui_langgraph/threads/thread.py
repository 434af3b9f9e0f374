"""A thread as the checkpointer holds it."""

from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import copy_checkpoint, empty_checkpoint
from langgraph.types import StateSnapshot

from agui_langgraph.errors import Reporter
from agui_langgraph.graph import ServedGraph
from agui_langgraph.jsonable import Json, jsonable
from agui_langgraph.options import Caller
from agui_langgraph.threads.journal import Journal
from agui_langgraph.threads.merge import Merged, merge
from agui_langgraph.threads.messages import as_messages


@dataclass
class Checkpoint:
    """The graph's state at one point. Empty if the thread is new or the graph has no checkpointer."""

    snapshot: StateSnapshot | None = None
    id: str | None = None
    values: Json = field(default_factory=dict)
    messages: list[BaseMessage] = field(default_factory=list)


class Thread:
    def __init__(self, served: ServedGraph, caller: Caller, thread_id: str) -> None:
        self.served = served
        self.key = caller.thread_key(thread_id)
        self.reporter = Reporter(served.settings.format_error)
        self.journal = Journal()
        self.head = Checkpoint()
        self.transcript: list[Json] = []
        self._caller_config = caller.config or {}

    async def load(self) -> None:
        self.head = await self.read()
        if self.served.checkpointer and self.head.id:
            self.journal = await Journal.load(self.served.checkpointer, self.key)
            self.transcript = self.merge(self.journal.messages, self.head.messages).messages

    async def save(self) -> None:
        if self.served.checkpointer:
            await self.journal.save(self.served.checkpointer, self.key)

    def merge(self, shown: list[Json], stored: list[BaseMessage]) -> Merged:
        merged = merge(shown, stored, self.journal, self.reporter, self.served.name)
        self.journal.messages, self.journal.stored = merged.notes, merged.stored
        return merged

    def config(self, checkpoint_id: str | None = None) -> RunnableConfig:
        configurable = {**self._caller_config.get("configurable", {}), "thread_id": self.key}
        if checkpoint_id:
            configurable |= {"checkpoint_ns": "", "checkpoint_id": checkpoint_id}
        return {**self._caller_config, "configurable": configurable}

    def checkpoint(self, values: Any, snapshot: StateSnapshot | None = None) -> Checkpoint:
        values = values if isinstance(values, dict) else {}
        messages = as_messages(values.get("messages") or [], "stored-") if self.served.stores_messages else []
        checkpoint_id = snapshot.config["configurable"]["checkpoint_id"] if snapshot else None
        return Checkpoint(snapshot, checkpoint_id, values, messages)

    def visible_state(self, values: Json) -> Json:
        return {key: jsonable(values[key]) for key in self.served.visible if key in values}

    async def read(self, checkpoint_id: str | None = None) -> Checkpoint:
        if not self.served.checkpointer:
            return Checkpoint()
        snapshot = await self.served.graph.aget_state(self.config(checkpoint_id))
        return self.checkpoint(snapshot.values, snapshot) if snapshot.created_at else Checkpoint()

    async def before_turn(self, message_id: str) -> Checkpoint:
        """The checkpoint that the turn of this user message started from."""
        if message_id not in self.journal.turns:
            found = await self._search_before(message_id)
        elif checkpoint_id := self.journal.turns[message_id]:
            found = await self.read(checkpoint_id)
        else:
            found = Checkpoint()
        return found if found.id else await self._blank()

    async def amend(self, values: Json) -> None:
        """Replace values in the paused checkpoint.

        `Command(resume=..., update=...)` cannot: a second update of a key while one node is paused
        leaves a checkpoint that LangGraph refuses to read. A new checkpoint would drop earlier answers.
        """
        saver = self.served.checkpointer
        saved = await saver.aget_tuple(self.config(self.head.id)) if saver and values else None
        if not saver or not saved:
            return
        checkpoint = copy_checkpoint(saved.checkpoint)
        version = saver.get_next_version(max(checkpoint["channel_versions"].values()), None)
        versions = dict.fromkeys(values, version)
        checkpoint["channel_values"].update(values)
        checkpoint["channel_versions"].update(versions)
        await saver.aput(saved.parent_config or self._root(), checkpoint, saved.metadata, versions)

    async def _search_before(self, message_id: str) -> Checkpoint:
        """For a turn that is not in the journal: it ran elsewhere, or its server crashed."""
        at, seen = self.head, False
        while at.snapshot and at.snapshot.parent_config:
            holds_it = any(message.id == message_id for message in at.messages)
            seen = seen or holds_it
            takes_input = (at.snapshot.metadata or {}).get("source") == "input"
            at = await self.read(at.snapshot.parent_config["configurable"]["checkpoint_id"])
            if seen and takes_input and not holds_it:
                return at
        return Checkpoint()

    async def _blank(self) -> Checkpoint:
        """A first turn has no checkpoint before it to fork from, so make one."""
        assert self.served.checkpointer
        blank = empty_checkpoint()
        # The greatest id is the thread's head, which this must not become.
        blank["id"] = "00000000" + blank["id"][8:]
        metadata: Any = {"source": "fork", "step": -2, "parents": {}}
        await self.served.checkpointer.aput(self._root(), blank, metadata, {})
        return Checkpoint(id=blank["id"])

    def _root(self) -> RunnableConfig:
        return {"configurable": {"thread_id": self.key, "checkpoint_ns": ""}}
