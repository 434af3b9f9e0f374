"""One request's hold on a thread: its tree of turns, and the graph's checkpoints."""

from collections.abc import Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.types import StateSnapshot
from pydantic import ValidationError

from agui_langgraph.protocol.errors import Reporter, RequestError, logger
from agui_langgraph.protocol.jsonable import Json, encode
from agui_langgraph.served.caller import Caller
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.threads import changes, recovery, state, validity, version1
from agui_langgraph.threads.cache import Cache
from agui_langgraph.threads.checkpoint import Checkpoint
from agui_langgraph.threads.outside import OutsideRuns, runs_since
from agui_langgraph.threads.store import Record, RecordStore
from agui_langgraph.threads.tree import Tree
from agui_langgraph.threads.turn import Turn
from agui_langgraph.upstream import checkpoints

_LARGE_STATE_BYTES = 64_000
_STATE_CACHE_BYTES = 8_000_000
# What this worker keeps between requests for each graph: its store, and its threads' visible state as JSON.
_kept: WeakKeyDictionary[ServedGraph, tuple[RecordStore | None, Cache[Json]]] = WeakKeyDictionary()


class Thread:
    def __init__(self, served: ServedGraph, caller: Caller, thread_id: str) -> None:
        self.served = served
        self.caller = caller
        self.key = caller.thread_key(thread_id)
        self.reporter = Reporter(served.settings.format_error)
        self.tree = Tree()
        # The checkpoint that was written last, on whichever branch.
        self.head = Checkpoint()
        self._record = Record()
        # Each turn that this request changed, as it was last stored.
        self._saved: dict[str, Turn] = {}
        # What `load` found in the graph's state and not in the record. The next save stores it.
        self._found: list[Turn] = []
        if served not in _kept:
            _kept[served] = (
                RecordStore(served.checkpointer) if served.checkpointer else None,
                Cache(_STATE_CACHE_BYTES),
            )
        self._store, self._states = _kept[served]

    async def load(self) -> None:
        """Stores nothing, so it is safe while another request runs the thread."""
        if not (self._store and self.served.checkpointer):
            return
        # The head first: a turn is in the record before its first checkpoint is written.
        self.head = await self._read(None)
        self._record = await self._store.load(self.key)
        tree = self._record.tree
        migrated: list[Turn] = []
        if self.head.id and not tree.turns:
            journal = await version1.read_journal(self.served.checkpointer, self.key)
            migrated = version1.turns_of(journal, self.head, self.served, self.reporter) if journal else []
            tree = tree.with_turns(migrated)
        outside = await self._outside_runs(tree)
        self._found = migrated + recovery.catch_up(tree, self.head, self.served, self.reporter, outside)
        self.tree = tree.with_turns(self._found) if self._found else tree

    async def _outside_runs(self, tree: Tree) -> OutsideRuns:
        head = self.head
        if not head.messages or head.turn_id in tree.turns:
            return OutsideRuns()
        known_id = max((turn.after or "" for turn in tree.turns.values()), default=None)
        if known_id == head.id:
            return OutsideRuns()
        return await runs_since(known_id, head, self.served, self.saved_tuple, self.committed)

    def as_opened_by(self, run_id: str) -> Turn | None:
        """The turn as it was when this run began, if it is the latest run."""
        opened = self._record.opened
        return opened if opened and opened.run.get("runId") == run_id else None

    async def save(self, turns: Sequence[Turn], *, opens: bool = False, closes: Turn | None = None) -> None:
        """Store these turns, the current one last. `closes` is that turn as its run opened it."""
        if not self._store:
            return
        latest = {turn.id: turn for turn in (*self._found, *turns)}
        latest[turns[-1].id] = latest.pop(turns[-1].id)
        found = [
            changes.change(self._saved.get(key) or self._record.tree.turns.get(key), turn, since=closes)
            for key, turn in latest.items()
        ]
        if changed := [change for change in found if change]:
            self._record = await self._store.append(
                self.key, self._record, changed, opens=opens, closes=closes is not None
            )
        self._saved |= latest
        self._found = []

    def forget(self) -> None:
        """Drop what this worker holds of a thread that was deleted."""
        self._states.drop(self.key)
        if self._store:
            self._store.forget(self.key)

    def visible_state(self, values: Json, sent: Json) -> Json:
        """Copying a large state is slow, so a copy that the client `sent`, or we kept, is used again."""
        return state.visible(self.served, values, sent, self._states.get(self.key) or {})

    def keep_state(self, visible: Json) -> None:
        size = len(encode(visible))
        self._states.put(self.key, visible, size if size > _LARGE_STATE_BYTES else 0)

    async def checkpoint(self, checkpoint_id: str | None) -> Checkpoint:
        """Empty if there is no such checkpoint any more."""
        if not checkpoint_id:
            return Checkpoint()
        return self.head if checkpoint_id == self.head.id else await self._read(checkpoint_id)

    async def reread(self, checkpoint_id: str | None = None) -> Checkpoint:
        """That checkpoint or the latest, as it is now."""
        return await self._read(checkpoint_id) if self.served.checkpointer else Checkpoint()

    async def amend(self, paused: Checkpoint, values: Json) -> Checkpoint:
        """Change state that an unfinished step is to see."""
        saver = self.served.checkpointer
        if not (values and saver and self.served.input_keys is not None):
            return paused
        await checkpoints.amend(saver, await self._with_subgraphs(paused), values)
        return await self._read(paused.id)

    async def nested_conversations(self, unfinished: Checkpoint) -> list[list[BaseMessage]]:
        """The messages of each subgraph, at any depth, that this checkpoint's step has left unfinished."""
        snapshots = [await self._with_subgraphs(unfinished)]
        for snapshot in snapshots:
            snapshots += [task.state for task in snapshot.tasks if isinstance(task.state, StateSnapshot)]
        return [Checkpoint.of(self.served, None, inner.values).messages for inner in snapshots[1:]]

    async def _with_subgraphs(self, at: Checkpoint) -> StateSnapshot:
        config = await self.config_at(replace(at, saved=None))
        return await self.served.graph.aget_state(config, subgraphs=True)

    async def config_at(self, start: Checkpoint) -> RunnableConfig:
        """The config for one run from this checkpoint, whatever is written to the thread meanwhile."""
        saver = self.served.checkpointer
        if not saver:
            return self._config()
        saved = start.saved or (await self.saved_tuple(start.id) if start.id else None)
        if saved:
            saved.checkpoint["channel_values"].update(start.restored)
        return checkpoints.starting_at(self._config(), saver, saved)

    async def committed(self, saved: CheckpointTuple) -> Checkpoint:
        """A checkpoint without what the next step wrote."""
        return await self._interpret(saved._replace(pending_writes=[]))

    async def _interpret(self, saved: CheckpointTuple) -> Checkpoint:
        assert self.served.checkpointer
        restored = await self._last_valid_values(saved)
        saved.checkpoint["channel_values"].update(restored)
        config = checkpoints.starting_at(self._config(), self.served.checkpointer, saved)
        snapshot = await self.served.graph.aget_state(config)
        # Reading applies the pending writes to the tuple's own values.
        unchanged = None if saved.pending_writes else saved
        found = Checkpoint.of(self.served, saved.checkpoint["id"], snapshot.values, snapshot, unchanged)
        return replace(found, restored=restored)

    async def _last_valid_values(self, saved: CheckpointTuple) -> Json:
        """For each key to which a node wrote what a pydantic state rejects, the value before that.

        LangGraph stores such a value, and then fails on it in every later run and read.
        """
        restored = validity.defaults(self.served, spoiled := validity.spoiled_keys(self.served, saved))
        earlier: CheckpointTuple | None = saved
        while spoiled and earlier and earlier.parent_config:
            earlier = await self.saved_tuple(earlier.parent_config["configurable"]["checkpoint_id"])
            if earlier:
                values, still = (
                    earlier.checkpoint["channel_values"],
                    validity.spoiled_keys(self.served, earlier),
                )
                restored |= {key: values[key] for key in spoiled - still if key in values}
                spoiled &= still
        if restored:
            logger.warning(
                "Thread %r holds invalid values for %r, which go back.", self.key, sorted(restored)
            )
        return restored

    async def _read(self, checkpoint_id: str | None) -> Checkpoint:
        """That checkpoint, or as much of it as the graph's state accepts."""
        saved = await self.saved_tuple(checkpoint_id)
        if saved and saved.pending_writes:
            try:
                return await self._interpret(saved)
            except RequestError:
                raise
            except Exception as error:
                logger.warning("Left out a write that the graph's state rejects: %r", error)
            saved = await self.saved_tuple(saved.checkpoint["id"])
        try:
            return await self.committed(saved) if saved else Checkpoint()
        except ValidationError:
            # A pydantic state lacks a required field here, so no step can ever start from this checkpoint.
            if not (saved and saved.parent_config):
                raise
            logger.warning("Thread %r goes back from a state that its schema rejects.", self.key)
            return await self._read(saved.parent_config["configurable"]["checkpoint_id"])

    async def saved_tuple(self, checkpoint_id: str | None) -> CheckpointTuple | None:
        assert self.served.checkpointer
        config = self._config()
        config["configurable"] |= checkpoints.address(self.key, "", checkpoint_id)["configurable"]
        saved = await self.served.checkpointer.aget_tuple(config)
        # A shallow saver gives its only checkpoint, whichever is asked for.
        return saved if saved and checkpoint_id in (None, saved.checkpoint["id"]) else None

    def _config(self) -> RunnableConfig:
        own = self.caller.config or {}
        return {**own, "configurable": {**own.get("configurable", {}), "thread_id": self.key}}
