"""The graph's own state at one point of a thread."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from langchain_core.messages import BaseMessage
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.constants import START
from langgraph.types import Interrupt, StateSnapshot

from agui_langgraph.convert.messages import BY_POSITION, as_messages
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.threads.turn import timestamp

# LangGraph copies a run's metadata into each of its checkpoints, so this tells ours from anyone else's.
TURN_KEY = "agui_turn_id"


@dataclass(frozen=True)
class Checkpoint:
    """Empty if the thread is new or the graph has no checkpointer."""

    id: str | None = None
    values: Json = field(default_factory=dict)
    messages: list[BaseMessage] = field(default_factory=list)
    snapshot: StateSnapshot | None = None
    # As the checkpointer gave it, if a run can start from this copy without reading it again.
    saved: CheckpointTuple | None = None
    # Values that stand in `values` for invalid ones that the checkpointer holds.
    restored: Json = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        served: ServedGraph,
        checkpoint_id: str | None,
        values: Any,
        snapshot: StateSnapshot | None = None,
        saved: CheckpointTuple | None = None,
    ) -> "Checkpoint":
        values, key = values if isinstance(values, dict) else {}, served.messages_key
        messages = as_messages(values.get(key) or [], BY_POSITION) if served.stores_messages else []
        for task in snapshot.tasks if snapshot and messages else ():
            if isinstance(task.result, dict):
                _pin_ids(messages, as_messages(task.result.get(key) or [], f"{task.id}:"), task.id)
        return cls(checkpoint_id, values, messages, snapshot, saved)

    @property
    def turn_id(self) -> str | None:
        """The turn whose run wrote it. None if anything else did."""
        metadata: Any = (self.snapshot and self.snapshot.metadata) or {}
        return None if metadata.get("source") == "update" else metadata.get(TURN_KEY)

    @property
    def parent_id(self) -> str | None:
        parent = self.snapshot and self.snapshot.parent_config
        return parent["configurable"]["checkpoint_id"] if parent else None

    @cached_property
    def stamp(self) -> Json:
        """The run and time for messages that no run of ours showed. They are no newer than this."""
        assert self.snapshot
        created = datetime.fromisoformat(str(self.snapshot.created_at))
        return {"runId": self.id, "createdAt": timestamp(created.timestamp())}

    @property
    def is_unfinished(self) -> bool:
        """Whether the graph has a step to run or to complete."""
        return bool(self.snapshot and self.snapshot.tasks)

    @property
    def holds_only_input(self) -> bool:
        """Whether the graph was cut short before it had put its input into its state.

        A conditional edge from START may pause it there instead, and that step can be resumed like any other.
        """
        tasks = self.snapshot.tasks if self.snapshot else ()
        return any(task.name == START and not task.interrupts for task in tasks)

    @property
    def interrupts(self) -> tuple[Interrupt[Any], ...]:
        return self.snapshot.interrupts if self.snapshot else ()

    def uncommitted_keys(self) -> set[str]:
        """What finished tasks wrote in a step that has not completed. `values` includes it."""
        tasks = self.snapshot.tasks if self.snapshot else ()
        return {key for task in tasks if isinstance(task.result, dict) for key in task.result} & set(
            self.values
        )


def _pin_ids(messages: list[BaseMessage], written: list[BaseMessage], task_id: str) -> None:
    """Until its step completes, a task's tuples and dicts get new ids each time that they are read."""
    for pinned in (message for message in written if str(message.id).startswith(task_id)):
        for index in reversed(range(len(messages))):
            message = messages[index]
            is_same = (message.type, message.content) == (pinned.type, pinned.content)
            if is_same and ":" not in str(message.id):
                messages[index] = pinned
                break
