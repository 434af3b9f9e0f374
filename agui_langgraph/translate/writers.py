"""Finds the node behind a chunk of the root's stream.

A chunk from `get_stream_writer()` names only its graph, and may arrive after its node has ended. But it
always comes before that node's own update, so the writer is among the nodes that have not yet reported one.
"""

from collections import defaultdict

from langgraph.errors import GraphBubbleUp

from agui_langgraph.translate.scopes import Scope, Scopes
from agui_langgraph.upstream import inspection, tags

# Runs that only call others. A graph's own chunks have its own path.
_NOT_CODE = (tags.SEQUENCE_RUN, inspection.UNNAMED)


class Writers:
    def __init__(self, scopes: Scopes) -> None:
        self._scopes = scopes
        # By graph and then by task, the nodes that have started and not yet reported their update.
        self._unreported: dict[str, dict[str, Scope]] = defaultdict(dict)
        # By node, the hidden tools, tasks and functions that have run in it. They write to the same stream.
        self._hidden_parts: dict[Scope, list[Scope]] = defaultdict(list)

    def scope_started(self, scope: Scope) -> None:
        node, task = scope.node, tags.task_path(scope.metadata)
        if node is scope and not tags.is_plumbing(scope.tags):
            self._unreported[tags.graph_path(scope.metadata)][task] = scope
        elif node and scope.hidden and scope.kind in ("tool", "chain") and scope.name not in _NOT_CODE:
            self._hidden_parts[node].append(scope)

    def reported(self, path: str, name: str) -> Scope | None:
        """The node that an update is from. None if it did not run, as a cached one does not."""
        nodes = self._unreported[path]
        task = next((task for task, node in nodes.items() if node.name == name and node.ended), None)
        return nodes.pop(task) if task else None

    def writer(self, path: str) -> Scope | None:
        """The node that wrote a chunk, or its graph if several may have. None if a hidden run may have."""
        nodes = list(self._unreported[path].values())
        if not nodes and path and not self._scopes.graph_at(path):
            # A `@task` is no node, and its chunks have the path of the node that called it.
            return self.writer(path.rpartition("|")[0])
        # A node that failed never reports, though its graph may go on.
        nodes = [node for node in nodes if not node.error or isinstance(node.error, GraphBubbleUp)] or nodes
        step = min((tags.step_number(node.metadata) for node in nodes), default=0)
        nodes = [node for node in nodes if tags.step_number(node.metadata) == step]
        if any(map(self._may_be_hidden, nodes)):
            return None
        return nodes[0] if len(nodes) == 1 else self._scopes.graph_at(path)

    def _may_be_hidden(self, node: Scope) -> bool:
        return node.hidden or any(part.subagent is not part for part in self._hidden_parts.get(node, ()))
