"""The two things that LangGraph's API cannot do to a thread: go back before a turn, and edit a paused one."""

from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    CheckpointTuple,
    copy_checkpoint,
    empty_checkpoint,
)
from langgraph.constants import START
from langgraph.types import StateSnapshot

from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.threads.journal import address
from agui_langgraph.threads.thread import Checkpoint, Thread

_Saver = BaseCheckpointSaver[Any]
_BLANK: Any = {"source": "fork", "step": -2, "parents": {}}


async def rewind(thread: Thread, message_id: str) -> tuple[Checkpoint, Json]:
    """The checkpoint before this user message's turn, and the input that the turn was given."""
    saver = thread.served.checkpointer
    assert saver
    if message_id not in thread.journal.turns:
        base = await _search_before(thread, message_id)
    elif checkpoint_id := thread.journal.turns[message_id]:
        base = await thread.read(checkpoint_id)
    else:
        base = Checkpoint()
    # A later fork at the same step would have replaced this turn, so the newest input there is its own.
    step = ((base.snapshot and base.snapshot.metadata) or _BLANK)["step"] + 1
    began = await _newest(saver, address(thread.key), filter={"source": "input", "step": step})
    if began:
        await _rewind_subgraphs(saver, thread, began.config)
    if not base.id:
        blank = empty_checkpoint()
        # The greatest id is the thread's head, which this must not become.
        base.id = blank["id"] = "00000000" + blank["id"][8:]
        await saver.aput(address(thread.key), blank, _BLANK, {})
    given = began.checkpoint["channel_values"].get(START) if began else None
    return base, given if isinstance(given, dict) else {"messages": given}


async def amend(thread: Thread, values: Json) -> None:
    """Replace values in the paused graph, and in paused subgraphs that share them.

    `Command(resume=..., update=...)` cannot: a second update of a key while one node is paused leaves a
    checkpoint that LangGraph refuses to read. A new checkpoint would drop the earlier answers.
    """
    saver = thread.served.checkpointer
    if saver and values:
        await _amend(saver, await thread.served.graph.aget_state(thread.config(), subgraphs=True), values)


async def _amend(saver: _Saver, paused: StateSnapshot, values: Json) -> None:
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
            await _amend(saver, inner, shared)


async def _search_before(thread: Thread, message_id: str) -> Checkpoint:
    """For a turn that is not in the journal: it ran elsewhere, or its server crashed."""
    at, seen = thread.head, False
    while at.snapshot and at.snapshot.parent_config:
        holds_it = any(message.id == message_id for message in at.messages)
        seen = seen or holds_it
        takes_input = (at.snapshot.metadata or {}).get("source") == "input"
        at = await thread.read(at.snapshot.parent_config["configurable"]["checkpoint_id"])
        if seen and takes_input and not holds_it:
            return at
    return Checkpoint()


async def _rewind_subgraphs(saver: _Saver, thread: Thread, turn_began: RunnableConfig) -> None:
    """One compiled with `checkpointer=True` goes on from its own newest checkpoint, fork or no fork."""
    for namespace, subgraph in thread.served.graph.get_subgraphs(recurse=True):
        if getattr(subgraph, "checkpointer", None) is not True:
            continue
        own = address(thread.key, namespace)
        checkpoint = empty_checkpoint()
        if earlier := await _newest(saver, own, before=turn_began):
            checkpoint = {**earlier.checkpoint, "id": checkpoint["id"]}
        await saver.aput(
            earlier.config if earlier else own, checkpoint, earlier.metadata if earlier else _BLANK, {}
        )


async def _newest(saver: _Saver, config: RunnableConfig, **query: Any) -> CheckpointTuple | None:
    # Read to the end, as savers hold their connection until then.
    found = [saved async for saved in saver.alist(config, limit=1, **query)]
    return found[0] if found else None
