"""A thread as the checkpointer holds it."""

from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.types import StateSnapshot

from agui_langgraph.convert.messages import as_messages, stored_messages
from agui_langgraph.protocol.errors import Reporter
from agui_langgraph.protocol.jsonable import Json, jsonable
from agui_langgraph.served.caller import Caller
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.threads.journal import Journal
from agui_langgraph.threads.merge import Merged, merge


@dataclass
class Checkpoint:
    """The graph's state at one point. Empty if the thread is new or the graph has no checkpointer."""

    snapshot: StateSnapshot | None = None
    id: str | None = None
    values: Json = field(default_factory=dict)
    messages: list[BaseMessage] = field(default_factory=list)

    def uncommitted_keys(self) -> set[str]:
        """What finished tasks wrote in a step that has not completed. `values` includes it."""
        tasks = self.snapshot.tasks if self.snapshot else ()
        return {
            key
            for task in tasks
            if isinstance(task.result, dict)
            for key in task.result
            if key in self.values
        }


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
        messages = stored_messages(values) if self.served.stores_messages else []
        for task in snapshot.tasks if snapshot and messages else ():
            if isinstance(task.result, dict):
                _pin_ids(messages, as_messages(task.result.get("messages") or [], f"{task.id}:"), task.id)
        checkpoint_id = snapshot.config["configurable"]["checkpoint_id"] if snapshot else None
        return Checkpoint(snapshot, checkpoint_id, values, messages)

    def visible_state(self, values: Json) -> Json:
        return {key: jsonable(values[key]) for key in self.served.visible if key in values}

    async def read(self, checkpoint_id: str | None = None) -> Checkpoint:
        if not self.served.checkpointer:
            return Checkpoint()
        snapshot = await self.served.graph.aget_state(self.config(checkpoint_id))
        return self.checkpoint(snapshot.values, snapshot) if snapshot.created_at else Checkpoint()


def _pin_ids(messages: list[BaseMessage], written: list[BaseMessage], task_id: str) -> None:
    """Until its step completes, a task's tuples and dicts get new ids each time that they are read."""
    for pinned in (message for message in written if str(message.id).startswith(task_id)):
        for index in reversed(range(len(messages))):
            message = messages[index]
            if (message.type, message.content) == (pinned.type, pinned.content) and ":" not in str(
                message.id
            ):
                messages[index] = pinned
                break
