"""What only the checkpoints can tell of runs that did not go through the adapter.

In the graph's state a prompt looks like a message of the user's, and a hidden node's reply like any other.
The checkpoints say what came in as input, which node wrote the rest, and where the run started.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.types import Overwrite, PregelTask

from agui_langgraph.convert.calls import hiding_keys
from agui_langgraph.convert.messages import as_messages
from agui_langgraph.convert.returned import all_messages_in
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.served.visibility import has_hidden_node, hides_node
from agui_langgraph.threads.checkpoint import Checkpoint
from agui_langgraph.upstream.inspection import config_within, subgraph_at

# Each checkpoint holds the whole conversation, so the time to read them all grows with its square. So the
# search gives up after this much reading without a find, which most graphs never have.
_MOST_MESSAGES_READ = 10_000
_FEWEST_CHECKPOINTS_READ = 12


@dataclass(frozen=True)
class OutsideRuns:
    # What they wrote that the user must not see.
    hidden: frozenset[str] = frozenset()
    # Whether one began at an older checkpoint than the latest, as LangGraph's time travel does.
    went_back: bool = False


async def runs_since(
    known_id: str | None,
    head: Checkpoint,
    served: ServedGraph,
    read: Callable[[str], Awaitable[CheckpointTuple | None]],
    interpret: Callable[[CheckpointTuple], Awaitable[Checkpoint]],
) -> OutsideRuns:
    """Reads from the head back to the checkpoint `known_id`."""
    hidden: set[str] = set()
    hides_any = has_hidden_node(served.graph, served.settings.hide)
    checkpoint_id, is_updated, passed_known = head.id, False, False
    reads_left = patience = max(_FEWEST_CHECKPOINTS_READ, _MOST_MESSAGES_READ // max(len(head.messages), 20))
    while reads_left and checkpoint_id and checkpoint_id >= (known_id or ""):
        saved = head.saved if head.saved and checkpoint_id == head.id else await read(checkpoint_id)
        if not saved:
            break
        reads_left -= 1
        passed_known |= checkpoint_id == known_id
        # `update_state` stores its values as a write too, and whoever calls it may speak for the user.
        written = [] if is_updated else _written_by_nodes(saved, str(served.messages_key))
        if any(hides_any or message.type == "human" for _, message in written):
            before = await interpret(saved)
            tasks = before.snapshot.tasks if before.snapshot else ()
            hidden_tasks = {
                task.id for task in tasks if hides_node(served.graph, task.name, served.settings.hide)
            }
            nested = {m.id for task in tasks for m in await _hidden_within(served, saved.config, [], task)}
            # A subgraph returns all the messages that it was given.
            given = {message.id for message in before.messages}
            for task_id, message in written:
                is_hidden = message.type == "human" or task_id in hidden_tasks or message.id in nested
                if is_hidden and message.id not in given:
                    hidden.update(hiding_keys(message))
                    reads_left = patience
        parent, is_updated = saved.parent_config, saved.metadata.get("source") == "update"
        checkpoint_id = parent["configurable"]["checkpoint_id"] if parent else None
    # Ids sort by time.
    is_older = bool(checkpoint_id and known_id and checkpoint_id < known_id)
    return OutsideRuns(frozenset(hidden), went_back=is_older and not passed_known)


async def _hidden_within(
    served: ServedGraph, config: RunnableConfig, outer: list[str], task: PregelTask
) -> list[BaseMessage]:
    """What hidden nodes wrote in the subgraph that this task ran, by that subgraph's own checkpoints.

    `config` is of a checkpoint of the task's own graph, which the nodes in `outer` lead to.
    """
    hide, nodes, keys = served.settings.hide, [*outer, task.name], (str(served.messages_key),)
    inner = subgraph_at(served.graph, nodes)
    if not (inner and has_hidden_node(inner, hide)):
        return []
    found: list[BaseMessage] = []
    async for step in served.graph.aget_state_history(config_within(config, task, inner)):
        given = {message.id for message in all_messages_in(step.values, None, keys)}
        for each in step.tasks:
            if hides_node(inner, each.name, hide):
                found += [m for m in all_messages_in(each.result, None, keys) if m.id not in given]
            else:
                found += await _hidden_within(served, step.config, nodes, each)
    return found


def _written_by_nodes(saved: CheckpointTuple, messages_key: str) -> list[tuple[str, BaseMessage]]:
    """Each message that the step after this checkpoint wrote, with the id of its task."""
    if saved.metadata.get("source") == "input":
        return []
    return [
        (task_id, message)
        for task_id, channel, value in saved.pending_writes or ()
        if channel == messages_key
        for message in as_messages(value.value if isinstance(value, Overwrite) else value, "")
    ]
