"""Finds the human messages that a graph wrote itself, in runs that did not go through the adapter.

In the graph's state they look like the user's. Only the checkpoints tell them apart: the user's messages come
in as input, and a prompt is the write of a node.
"""

from collections.abc import Awaitable, Callable

from langgraph.checkpoint.base import CheckpointTuple
from langgraph.types import Overwrite

from agui_langgraph.convert.messages import as_messages
from agui_langgraph.threads.checkpoint import Checkpoint

# Each checkpoint holds the whole conversation, so the time to read them all grows with its square.
_MOST_MESSAGES_READ = 10_000
_FEWEST_CHECKPOINTS_READ = 12


async def prompts_since(
    known_id: str | None,
    head: Checkpoint,
    messages_key: str,
    read: Callable[[str], Awaitable[CheckpointTuple | None]],
    interpret: Callable[[CheckpointTuple], Awaitable[Checkpoint]],
) -> frozenset[str]:
    """The ids of the prompts written since the checkpoint `known_id`, as far back as is affordable."""
    prompts: set[str] = set()
    checkpoint_id, is_updated = head.id, False
    for _ in range(max(_FEWEST_CHECKPOINTS_READ, _MOST_MESSAGES_READ // max(len(head.messages), 20))):
        if not checkpoint_id or checkpoint_id < (known_id or "") or not (saved := await read(checkpoint_id)):
            break
        # `update_state` stores its values as a write too, and whoever calls it may speak for the user.
        if not is_updated and (written := _written_by_nodes(saved, messages_key)):
            # A subgraph returns all the messages that it was given.
            prompts |= written - {message.id for message in (await interpret(saved)).messages}
        parent, is_updated = saved.parent_config, saved.metadata.get("source") == "update"
        checkpoint_id = parent["configurable"]["checkpoint_id"] if parent else None
    return frozenset(prompts)


def _written_by_nodes(saved: CheckpointTuple, messages_key: str) -> set[str]:
    if saved.metadata.get("source") == "input":
        return set()
    values = [value for _, channel, value in saved.pending_writes or () if channel == messages_key]
    written = [as_messages(value.value if isinstance(value, Overwrite) else value, "") for value in values]
    return {str(message.id) for messages in written for message in messages if message.type == "human"}
