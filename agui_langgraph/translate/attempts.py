"""Which failed runs a new run takes the place of. LangChain reports no retries, only runs."""

from collections import defaultdict
from dataclasses import dataclass, field

from langgraph.errors import GraphBubbleUp

from agui_langgraph.translate.scopes import Scope
from agui_langgraph.upstream import tags


@dataclass(slots=True)
class _Carried:
    """The work of steps that finished inside a failed node. A subgraph with a checkpointer keeps it."""

    made: dict[str, Scope] = field(default_factory=dict)
    steps: set[tuple[object, ...]] = field(default_factory=set)


class Attempts:
    def __init__(self, *, checkpointed: bool) -> None:
        self._checkpointed = checkpointed
        # By task: its latest run, unless that succeeded.
        self._unfinished: dict[str, Scope] = {}
        self._carried: dict[str, _Carried] = {}
        # By node: the steps that finished inside it.
        self._finished_in: dict[Scope, set[tuple[object, ...]]] = defaultdict(set)
        # Failed runs other than nodes, by parent.
        self._failed_in: dict[Scope | None, list[Scope]] = defaultdict(list)

    def timed_out(self, scope: Scope) -> Scope | None:
        """The run of this task that is still open: a node that times out sends no event."""
        earlier = self._unfinished.get(_task(scope)) if scope.is_node else None
        return earlier if earlier and not earlier.ended and earlier.parent is scope.parent else None

    def started(self, scope: Scope) -> dict[str, Scope]:
        """The messages and components that no longer count, with the scope that made each."""
        if scope.is_node:
            return self._node_started(scope)
        failed = self._failed_in.get(scope.parent, [])
        replaced = [attempt for attempt in failed if _takes_over(scope, attempt)]
        failed[:] = [attempt for attempt in failed if attempt not in replaced]
        return {key: maker for attempt in replaced for key, maker in attempt.made.items()}

    def ended(self, scope: Scope, error: BaseException | None) -> None:
        self._failed_in.pop(scope, None)
        if not scope.is_node:
            if scope.made and isinstance(error, Exception) and not isinstance(error, GraphBubbleUp):
                self._failed_in[scope.parent].append(scope)
        elif error is None or isinstance(error, GraphBubbleUp):
            self._unfinished.pop(_task(scope), None)
            self._finished_in.pop(scope, None)
            for outer in _nodes_around(scope):
                self._finished_in[outer].add(_step(scope))

    def _node_started(self, node: Scope) -> dict[str, Scope]:
        failed, self._unfinished[_task(node)] = self._unfinished.get(_task(node)), node
        if failed:
            return self._retried(failed)
        for outer in _nodes_around(node):
            # A finished step runs again, so its graph did not resume after all.
            if (carried := self._carried.get(_task(outer))) and _step(node) in carried.steps:
                return self._carried.pop(_task(outer)).made
        return {}

    def _retried(self, failed: Scope) -> dict[str, Scope]:
        steps = self._finished_in.pop(failed, set())
        if not self._checkpointed:
            return failed.made
        carried = self._carried.setdefault(_task(failed), _Carried())
        carried.steps |= steps
        abandoned: dict[str, Scope] = {}
        for key, maker in failed.made.items():
            is_kept = maker.node and maker.node is not failed and maker.node.error is None
            (carried.made if is_kept else abandoned)[key] = maker
        return abandoned


def _takes_over(scope: Scope, failed: Scope) -> bool:
    # A node's router also starts under the node, but as a later step of it.
    if tags.sequence_position(scope.tags) != tags.sequence_position(failed.tags):
        return False
    if failed.kind != "tool":
        return True
    parent = failed.parent
    assert parent
    return (
        _call(scope) == _call(failed) != _call(parent)
        or tags.is_retry(scope.tags)
        # The wrapper's attempts are its children or, under `ainvoke`, its siblings.
        or any(
            run.name == tags.FALLBACKS_RUN for run in (parent, *parent.children.values()) if run is not scope
        )
    )


def _call(scope: Scope) -> str | None:
    return tags.tool_call_id(scope.metadata)


def _task(node: Scope) -> str:
    return node.task or node.id


def _nodes_around(node: Scope) -> list[Scope]:
    return [outer for outer in node.lineage() if outer.is_node and outer is not node]


def _step(node: Scope) -> tuple[object, ...]:
    """Names a step in a way that holds when its graph starts afresh, which its task's id does not."""
    return tags.step_number(node.metadata), node.name, *(outer.name for outer in _nodes_around(node))
