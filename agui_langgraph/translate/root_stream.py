"""The root graph's own stream, which reports its state, its updates and those of every nested graph."""

from collections import defaultdict
from typing import Any

from agui_langgraph.convert.returned import writes_in
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.served.visibility import hides_node
from agui_langgraph.translate.final_reply import FinalReply
from agui_langgraph.translate.returned import Returned
from agui_langgraph.translate.root_messages import RootMessages
from agui_langgraph.translate.scopes import Scope, Scopes
from agui_langgraph.translate.state import StateFeed
from agui_langgraph.upstream import chunks, inspection, subgraphs, tags


class RootStream:
    def __init__(
        self,
        served: ServedGraph,
        scopes: Scopes,
        state: StateFeed,
        messages: RootMessages,
        returned: Returned,
        final_reply: FinalReply,
    ) -> None:
        # The root's latest state and checkpoint, and the ids of its interrupts (none for a breakpoint).
        self.values: Any = None
        self.checkpoint_id: str | None = None
        self.interrupts: frozenset[str] | None = None
        self._served = served
        self._scopes = scopes
        self._state = state
        self._messages = messages
        self._returned = returned
        self._final_reply = final_reply
        # By graph, the keys written in the step under way.
        self._written: dict[str, set[str]] = defaultdict(set)

    def read(self, path: str, mode: str, payload: Any) -> None:
        if mode == "updates" and isinstance(payload, dict):
            self._updates(path, payload)
        elif mode == "values" and not chunks.only_interrupts(payload):
            written = self._written.pop(path, set())
            if path:
                self._nested_values(path, payload, written)
            # After a pause, the last report includes what the paused tasks wrote, which is never stored.
            elif self.interrupts is None:
                self._root_values(payload, written)
        elif mode == "checkpoints" and not path:
            self.checkpoint_id = chunks.checkpoint_id(payload)

    def node_ended(self, node: Scope) -> None:
        if node.parent is self._scopes.root and (raised := chunks.unreported_ids(node.tags, node.error)):
            self.interrupts = raised.union(self.interrupts or ())

    def _updates(self, path: str, payload: Json) -> None:
        if not path and (raised := chunks.interrupt_ids(payload)) is not None:
            self.interrupts = raised.union(self.interrupts or ())
        for name, update in chunks.node_updates(payload):
            cached = self._cached(path, name, update) if chunks.is_cached(payload) else None
            is_hidden_node = cached.hidden if cached else self._scopes.ran_hidden(path, name)
            keys = [key for key, _ in writes_in(update)]
            if not path:
                self._final_reply.note_writes(keys, is_hidden=is_hidden_node)
            if not (path and is_hidden_node):
                self._written[path].update(keys)

    def _cached(self, path: str, name: str, update: Any) -> Scope | None:
        """A cached node does not run, so this is the only report of its result."""
        graph, hide = self._scopes.graph_at(path), self._served.settings.hide
        if not (graph and self._served.state_schema):
            return None
        node = graph.speaker(graph.agent, graph.visibility)
        node.node = node
        compiled = inspection.subgraph_at(self._served.graph, tags.nodes_in_path(path))
        node.metadata = graph.metadata | (inspection.labels_of(compiled, name)[1] if compiled else {})
        node.hidden = graph.hidden or (hides_node(compiled, name, hide) if compiled else name in hide)
        self._returned.node_ended(node, update, None, is_cached=True)
        return node

    def _root_values(self, values: Any, written: set[str]) -> None:
        self.values = values
        self._state.stored(values, written)
        self._returned.root_holds(self._messages.read(values), self._scopes.root)

    def _nested_values(self, path: str, values: Any, written: set[str]) -> None:
        graph, keys = self._scopes.graph_at(path), [key for key in self._served.visible if key in written]
        if keys and graph and not (graph.is_silent or graph.in_tool):
            nodes = tags.nodes_in_path(path)
            self._state.preview(values, subgraphs.keys_shared_with(self._served.graph, nodes, keys))
