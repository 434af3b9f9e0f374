"""What a thread must remember that the graph's state does not hold.

The journal is a checkpoint in a namespace of its own within the user's thread. So it needs no state key,
leaves pending tasks alone, and is deleted with the thread.
"""

from dataclasses import dataclass, field
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, empty_checkpoint
from pydantic_core import from_json

from agui_langgraph.convert.messages import BY_POSITION
from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.jsonable import Json, encode

KEY = "agui_langgraph"
VERSION = 1
_CLOSED_INTERRUPTS_KEPT = 500


@dataclass
class Journal:
    # The transcript in the order it was shown. Content that the graph's state holds is left out.
    messages: list[Json] = field(default_factory=list)
    # Which of those the graph's state holds.
    stored: list[str] = field(default_factory=list)
    # A stored message's id -> the id it was streamed under.
    aliases: dict[str, str] = field(default_factory=dict)
    # Stored messages and tool calls that the client never sees.
    hidden: list[str] = field(default_factory=list)
    # A stored message's id -> its text without the exception that it quotes.
    reworded: dict[str, str] = field(default_factory=dict)
    # Whether the last run ended in an error, so that the same request is a retry.
    failed: bool = False
    # Shown in a run that was cut short, and owed to the graph on the next turn.
    unsaved: list[str] = field(default_factory=list)
    # A user message's id -> the checkpoint before its turn.
    turns: dict[str, str | None] = field(default_factory=dict)
    # Digests of the states that recent runs sent, to tell an echo from a write.
    states: list[Json] = field(default_factory=list)
    # Calls that the front end is to answer.
    pending_calls: list[str] = field(default_factory=list)
    # Interrupts that were answered or cancelled.
    closed_interrupts: list[str] = field(default_factory=list)
    # The static breakpoint that the graph waits at: its interrupt id and checkpoint.
    breakpoint: Json | None = None

    def close_interrupts(self, ids: list[str]) -> None:
        self.closed_interrupts = (self.closed_interrupts + ids)[-_CLOSED_INTERRUPTS_KEPT:]

    def forget_branch(self, shown: list[Json], stored_count: int) -> None:
        """After a fork. Ids that only number a position will be used again."""
        positions = {f"{BY_POSITION}{position}" for position in range(stored_count)}
        kept = {message["id"] for message in shown}
        self.turns = {key: checkpoint for key, checkpoint in self.turns.items() if key in kept}
        self.hidden = [key for key in self.hidden if not key.startswith(BY_POSITION) or key in positions]
        self.aliases = {
            key: shown_id for key, shown_id in self.aliases.items() if shown_id in kept or key in self.hidden
        }

    @classmethod
    async def load(cls, saver: BaseCheckpointSaver[Any], thread_key: str) -> "Journal":
        saved = await saver.aget_tuple(address(thread_key, KEY))
        if saved is None:
            return cls()
        record = from_json(saved.checkpoint["channel_values"][KEY])
        if (version := record.pop("version")) != VERSION:
            message = (
                f"The thread is in format {version}, and this server reads {VERSION}. Upgrade agui-langgraph."
            )
            raise RequestError(500, "thread_format", message)
        return cls(**record)

    async def save(self, saver: BaseCheckpointSaver[Any], thread_key: str) -> None:
        checkpoint = empty_checkpoint()
        checkpoint["channel_values"] = {KEY: encode({"version": VERSION, **vars(self)})}
        # Savers file a value under its version, so each save needs its own.
        checkpoint["channel_versions"] = {KEY: checkpoint["id"]}
        metadata: Any = {"source": "update", "step": -1, "parents": {}}
        await saver.aput(address(thread_key, KEY), checkpoint, metadata, checkpoint["channel_versions"])


def address(thread_key: str, namespace: str = "") -> RunnableConfig:
    return {"configurable": {"thread_id": thread_key, "checkpoint_ns": namespace}}
