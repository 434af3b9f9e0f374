"""What LangGraph's public API cannot do with checkpoints, and how we do it.

tests/upstream/test_checkpoints.py pins each of these facts.
"""

import copy
from collections.abc import Awaitable, Callable, Sequence
from functools import wraps
from typing import Any
from uuid import UUID

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple, copy_checkpoint, empty_checkpoint
from langgraph.types import StateSnapshot

from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.upstream.inspection import Graph

Saver = BaseCheckpointSaver[Any]

# Keys of `configurable` that replace the graph's checkpointer, and its durability, for one call.
_CHECKPOINTER = "__pregel_checkpointer"
_DURABILITY = "__pregel_durability"
# Channels of pending writes that say what happened to a task, and are not its output.
_ERROR, _HANDLED_ERROR, _RESUME = "__error__", "__error_source_node__", "__resume__"
_NOTHING_YET: Any = {"source": "fork", "step": -2, "parents": {}}
_FIRST_STEP = {"step": -1}
_LISTED_AT_ONCE = 200
# Checkpoint ids are version 6 UUIDs, which sort by time. Two that differ by this much are about 7 ms apart.
_MOMENT = 1 << 84


def address(thread_key: str, namespace: str = "", checkpoint_id: str | None = None) -> RunnableConfig:
    found = {"checkpoint_id": checkpoint_id} if checkpoint_id else {}
    return {"configurable": {"thread_id": thread_key, "checkpoint_ns": namespace, **found}}


async def put_empty(saver: Saver, thread_key: str, namespace: str, checkpoint_id: str) -> None:
    """Store a checkpoint that exists only to hold pending writes. Storing it again keeps those writes."""
    checkpoint = empty_checkpoint()
    checkpoint["id"] = checkpoint_id
    metadata: Any = {"source": "update", "step": -1, "parents": {}}
    await saver.aput(address(thread_key, namespace), checkpoint, metadata, {})


def starting_at(config: RunnableConfig, saver: Saver, saved: CheckpointTuple | None) -> RunnableConfig:
    """A config under which the graph takes `saved` for the thread's latest checkpoint, or starts afresh.

    Naming a `checkpoint_id` is not the same. LangGraph then ignores what the finished tasks of an unfinished
    step wrote, and runs them again. Nor can it name the time before the first checkpoint.
    The graph changes the tuple as it runs, so give each tuple to one run only.
    """
    unread = [saved]

    async def aget_tuple(config: RunnableConfig) -> CheckpointTuple | None:
        if not unread:
            return await saver.aget_tuple(config)
        # The graph's first read is that of its own latest checkpoint. By then it has noted its durability,
        # and this is the config that it passes on. A subgraph with `checkpointer=False` crashes on "sync".
        if isinstance(config["configurable"].get(_DURABILITY), _OursOnly):
            del config["configurable"][_DURABILITY]
        return unread.pop()

    stand_in: Any = copy.copy(saver)
    stand_in.aget_tuple = aget_tuple
    return {**config, "configurable": {**config["configurable"], _CHECKPOINTER: stand_in}}


class _OursOnly(str):
    """A durability that we chose, as opposed to the user."""


def storing_each_step(graph: Graph, config: RunnableConfig) -> RunnableConfig:
    """No step starts before the last one is stored, unless the graph or the caller chose otherwise.

    The config must be one from `starting_at`, which keeps subgraphs from inheriting the choice.
    """
    chosen = (graph.config or {}).get("configurable", {}).get(_DURABILITY, _OursOnly("sync"))
    return {**config, "configurable": {_DURABILITY: chosen, **config["configurable"]}}


def call_before_writes(config: RunnableConfig, hook: Callable[[], Awaitable[None]]) -> None:
    """Make the graph and its subgraphs await `hook` before they store anything.

    The config must be one from `starting_at`, whose checkpointer serves only this run.
    """
    stand_in = config["configurable"][_CHECKPOINTER]

    def after_hook(write: Callable[..., Awaitable[Any]]) -> Callable[..., Awaitable[Any]]:
        # LangGraph reads the signature, to see which arguments a saver takes.
        @wraps(write)
        async def call(*args: Any, **kwargs: Any) -> Any:
            await hook()
            return await write(*args, **kwargs)

        return call

    stand_in.aput, stand_in.aput_writes = after_hook(stand_in.aput), after_hook(stand_in.aput_writes)


def keep_failed_tasks_unfinished(config: RunnableConfig, has_finished: Callable[[str], bool]) -> None:
    """Store no output of a task that failed or was cancelled, so that a retry runs it again.

    LangGraph takes any task with stored output for a finished one. But a node has written output before its
    conditional edge fails, and `push_ui_message` writes some in mid-node. A retry would skip such a task, and
    end with no answer.

    A cancellation can also reach a task whose work is all done, which `has_finished` says of its id.
    The config must be one from `starting_at`.
    """
    stand_in = config["configurable"][_CHECKPOINTER]

    def filtered(write: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(write)
        def call(
            config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, *args: Any, **kwargs: Any
        ) -> Any:
            channels = {channel for channel, _ in writes}
            # With an error handler the step goes on, and the output counts.
            if _ERROR in channels and _HANDLED_ERROR not in channels and not has_finished(task_id):
                writes = [each for each in writes if each[0] in (_ERROR, _RESUME)]
            return write(config, writes, task_id, *args, **kwargs)

        return call

    # A subgraph that a sync node invokes uses the sync method.
    stand_in.aput_writes, stand_in.put_writes = filtered(stand_in.aput_writes), filtered(stand_in.put_writes)


async def amend(saver: Saver, paused: StateSnapshot, values: Json) -> None:
    """Replace values in a paused graph, and in the paused subgraphs that share them.

    `Command(resume=..., update=...)` cannot: a second update of a key while one node is paused leaves a
    checkpoint that LangGraph refuses to read. A new checkpoint would drop the earlier answers.
    """
    saved = await saver.aget_tuple(paused.config) if values and paused.created_at else None
    if saved is None:
        return
    checkpoint = copy_checkpoint(saved.checkpoint)
    version = saver.get_next_version(max(checkpoint["channel_versions"].values()), None)
    versions: Json = dict.fromkeys(values, version)
    checkpoint["channel_values"].update(values)
    checkpoint["channel_versions"].update(versions)
    await saver.aput(saved.parent_config or saved.config, checkpoint, saved.metadata, versions)
    for inner in (task.state for task in paused.tasks):
        if isinstance(inner, StateSnapshot) and isinstance(inner.values, dict):
            shared = {key: values[key] for key in values if inner.values.get(key) == paused.values.get(key)}
            await amend(saver, inner, shared)


def subgraphs_with_memory(graph: Graph) -> list[str]:
    """The namespaces of the subgraphs that were compiled with `checkpointer=True`."""
    found = graph.get_subgraphs(recurse=True)
    return [namespace for namespace, subgraph in found if getattr(subgraph, "checkpointer", None) is True]


async def rewind_subgraphs(graph: Graph, saver: Saver, thread_key: str, checkpoint_id: str | None) -> None:
    """Take each subgraph with a memory of its own back to the time of a checkpoint, or to its beginning.

    One compiled with `checkpointer=True` always goes on from its own newest checkpoint, so an older one is
    copied to become the newest.
    """
    for namespace in subgraphs_with_memory(graph):
        own, fresh = address(thread_key, namespace), empty_checkpoint()
        earlier = await _newest_before(saver, own, checkpoint_id) if checkpoint_id else None
        if earlier:
            await saver.aput(earlier.config, {**earlier.checkpoint, "id": fresh["id"]}, earlier.metadata, {})
        else:
            await saver.aput(own, fresh, _NOTHING_YET, {})


async def near_first(
    saver: Saver, thread_key: str, last_id: str, holds: Callable[[CheckpointTuple], Awaitable[bool]]
) -> str:
    """A checkpoint at most a moment after the first that `holds` is true of. It is true of `last_id`.

    Bisects the thread by time. Walking back one checkpoint after another would load the whole conversation
    for each, and a search by metadata makes the database scan them all.
    """
    low, high = 0, UUID(last_id).int
    while high - low > _MOMENT:
        middle = (low + high) // 2
        saved = await _newest_before(saver, address(thread_key), str(UUID(int=middle)))
        if saved and UUID(saved.checkpoint["id"]).int >= low and await holds(saved):
            high = UUID(saved.checkpoint["id"]).int
        else:
            low = middle
    return str(UUID(int=high))


async def thread_keys(saver: Saver) -> set[str]:
    """Every thread that still has a first checkpoint, its graph's or ours. It searches the whole saver.

    Savers load all that they list, so this lists a page at a time, newest first.
    """
    keys: set[str] = set()
    before: RunnableConfig | None = None
    while True:
        listed = saver.alist(None, filter=_FIRST_STEP, before=before, limit=_LISTED_AT_ONCE)
        page = [saved.config["configurable"] async for saved in listed]
        keys.update(str(place["thread_id"]) for place in page)
        if len(page) < _LISTED_AT_ONCE:
            return keys
        ids = [place["checkpoint_id"] for place in page]
        is_older = not before or ids[0] < before["configurable"]["checkpoint_id"]
        if not is_older or ids != sorted(ids, reverse=True):
            # The in-memory saver lists thread by thread, and the Redis saver ignores `before`.
            listed = saver.alist(None, filter=_FIRST_STEP)
            return {str(saved.config["configurable"]["thread_id"]) async for saved in listed}
        before = {"configurable": {"checkpoint_id": ids[-1]}}


async def _newest_before(saver: Saver, where: RunnableConfig, checkpoint_id: str) -> CheckpointTuple | None:
    before: RunnableConfig = {"configurable": {"checkpoint_id": checkpoint_id}}
    namespace = where["configurable"]["checkpoint_ns"]

    def fits(saved: CheckpointTuple) -> bool:
        in_namespace = saved.config["configurable"]["checkpoint_ns"] == namespace
        return bool(in_namespace and saved.checkpoint["id"] < checkpoint_id)

    # Read to the end, as savers hold their connection until then.
    found = [saved async for saved in saver.alist(where, before=before, limit=1)]
    if found and not fits(found[0]):
        # The Redis saver ignores `before`, and takes the root's namespace to mean every namespace.
        found = [saved async for saved in saver.alist(where) if fits(saved)]
    return found[0] if found else None
