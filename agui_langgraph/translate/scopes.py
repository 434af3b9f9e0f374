"""The tree of LangChain runs: the agent that each belongs to, and whether the client may see it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import TYPE_CHECKING

from langgraph.errors import ParentCommand

from agui_langgraph.protocol.jsonable import Json, present
from agui_langgraph.served.graph import Graph, ServedGraph
from agui_langgraph.served.visibility import AGENT_KEY, AGENT_TAG, Visibility, is_hidden
from agui_langgraph.upstream import inspection, subgraphs, tags

if TYPE_CHECKING:
    from langchain_core.runnables.schema import StreamEvent

# First nodes whose names say nothing about their graph.
_GENERIC_NODES = {"agent", "assistant", "call_model", "chatbot", "llm", "model", "start"}


@dataclass(slots=True, eq=False)
class Scope:
    """One run of a graph, node, chain, model or tool."""

    id: str
    kind: str
    name: str
    agent: str
    tags: list[str] = field(default_factory=list)
    metadata: Json = field(default_factory=dict)
    parent: Scope | None = None
    # Whether this very run names its agent, in any way.
    is_named: bool = False
    # Whether this run, or one around it other than the root, has a tag or an `agent_id`.
    is_tagged: bool = False
    # Under `nostream`: nothing is shown live, but a message is shown if its node returns it.
    quiet: bool = False
    # Under `hide=` or `do-not-render`: nothing is ever shown.
    hidden: bool = False
    in_tool: bool = False
    # Inside a conditional edge, whose result only chooses the next node.
    in_edge: bool = False
    # Whether a hidden run has started somewhere below.
    has_hidden_part: bool = False
    # For a model call, or whoever speaks for a node: what may be shown of the reply.
    visibility: Visibility = field(default_factory=Visibility)
    # The innermost enclosing node, nested graph and tool call. Each may be this scope itself.
    node: Scope | None = None
    subagent: Scope | None = None
    call_id: str | None = None
    # For a node: the agent of the runnable that it wraps, which speaks for its output.
    wrapped_agent: str | None = None
    # Children still running.
    children: dict[str, Scope] = field(default_factory=dict)
    # The messages and components made here or below, with the scope that made each.
    made: dict[str, Scope] = field(default_factory=dict)
    ended: bool = False
    error: BaseException | None = None

    @property
    def is_node(self) -> bool:
        return self.node is self

    @property
    def is_subagent(self) -> bool:
        return self.subagent is self

    @property
    def task(self) -> str:
        """The path of the node's or `@task`'s run that this is in."""
        return tags.task_path(self.metadata)

    @property
    def is_silent(self) -> bool:
        return self.quiet or self.hidden

    @property
    def is_inner(self) -> bool:
        """Whether what is said here is known from the start to be no part of the root's conversation."""
        return self.in_tool or self.in_edge

    @property
    def did_not_finish(self) -> bool:
        # A handoff leaves its graph as an exception.
        return self.error is not None and not isinstance(self.error, ParentCommand)

    def lineage(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def record(self, message_id: str) -> None:
        for scope in self.lineage():
            scope.made[message_id] = self

    def speaker(self, agent: str, visibility: Visibility) -> Scope:
        """A scope within this one, for a message that no model call streams."""
        return replace(
            self, id="", kind="speaker", parent=self, agent=agent, visibility=visibility, children={}, made={}
        )

    def placement(self) -> Json:
        """Metadata that tells a nested agent's messages from those of the graph's own conversation."""
        graph = None if self.in_tool else self.subagent
        subgraph = graph and (graph.agent if graph.name == inspection.UNNAMED else graph.name)
        return present(parentToolCallId=self.call_id, subgraph=subgraph, inner=self.is_inner or None)


class Scopes:
    def __init__(self, served: ServedGraph) -> None:
        self.root = Scope("", "chain", served.name, served.name)
        # The root's nodes that ended in an exception.
        self.cut_short: list[Scope] = []
        self._served = served
        self._running: dict[str, Scope] = {}
        # Nested graphs, by the path that their stream chunks have.
        self._graphs: dict[str, Scope] = {}
        # The latest run of each task, by its path.
        self._nodes: dict[str, Scope] = {}
        # The graph's path and the name of each hidden node that has run.
        self._hidden_nodes: set[tuple[str, str]] = set()

    def get(self, run_id: str) -> Scope | None:
        return self._running.get(run_id)

    def graph_at(self, path: str) -> Scope | None:
        return self._graphs.get(path) if path else self.root

    def node_around(self, path: str) -> Scope:
        """The innermost node on this path that ran in this process, or else the root."""
        while path and path not in self._nodes:
            path = path.rpartition("|")[0]
        return self._nodes.get(path, self.root)

    def has_finished_task(self, task_id: str) -> bool:
        # A copy, since a sync subgraph asks from its own thread.
        nodes = list(self._nodes.items())
        return any(path.endswith(task_id) and node.ended and not node.error for path, node in nodes)

    def ran_hidden(self, path: str, node_name: str) -> bool:
        return (path, node_name) in self._hidden_nodes

    def source_of(self, event: StreamEvent) -> Scope | None:
        """The run that a custom event belongs to. None for background work that a hidden run left behind."""
        if scope := self._running.get(event["run_id"]):
            return scope
        is_left_hidden = is_hidden(event["tags"], event["metadata"], self._served.settings.hide)
        return None if is_left_hidden else self._enclosing(event)

    def _enclosing(self, event: StreamEvent) -> Scope:
        """The innermost run around an event that has not ended."""
        for run_id in (event["run_id"], *reversed(event["parent_ids"])):
            if scope := self._running.get(run_id):
                return scope
        return self.root

    def start(self, event: StreamEvent, kind: str) -> Scope:
        # A graph that is invoked again within the run is the root again.
        parent = self._enclosing(event) if event["parent_ids"] and self.root.id else None
        scope = Scope(
            event["run_id"], kind, event["name"], self._served.name, event["tags"], event["metadata"], parent
        )
        if parent:
            self._nest(scope, parent)
        else:
            scope.made, self.root = self.root.made, scope
        scope.quiet |= tags.is_nostream(scope.tags)
        self._name(scope, choose(event) if (choose := self._served.settings.agent_id) else None)
        hide = self._served.settings.hide
        is_listed = (parent and scope.name in hide) or (scope.is_named and scope.agent in hide)
        scope.hidden = scope.hidden or is_listed or is_hidden(scope.tags, scope.metadata, hide)
        self._running[scope.id] = scope
        if scope.is_node:
            self._nodes[scope.task] = scope
        if scope.hidden:
            self._note_hidden(scope)
        return scope

    def end(self, scope: Scope, error: BaseException | None) -> None:
        scope.ended, scope.error = True, error
        self._running.pop(scope.id, None)
        if scope.parent is self.root and scope.did_not_finish:
            self.cut_short.append(scope)
        if scope.parent:
            scope.parent.children.pop(scope.id, None)

    def _nest(self, scope: Scope, parent: Scope) -> None:
        is_node = scope.kind == "chain" and tags.is_node(_own_tags(scope))
        # A run shows itself to be a graph only when its first node starts.
        if is_node and parent is not self.root and not parent.is_subagent:
            _become_subagent(parent, scope, self._served.graph)
            self._graphs[tags.graph_path(scope.metadata)] = parent
        scope.agent, scope.subagent, scope.call_id = parent.agent, parent.subagent, parent.call_id
        scope.is_tagged, scope.quiet, scope.hidden = parent.is_tagged, parent.quiet, parent.hidden
        scope.in_tool = parent.in_tool or scope.kind == "tool"
        scope.in_edge = parent.in_edge or (parent.is_node and self._is_edge(scope))
        scope.node = scope if is_node else parent.node
        parent.children[scope.id] = scope

    def _note_hidden(self, scope: Scope) -> None:
        if scope.is_node:
            self._hidden_nodes.add((tags.graph_path(scope.metadata), scope.name))
        for outer in scope.lineage():
            outer.has_hidden_part = True

    def _is_edge(self, scope: Scope) -> bool:
        nodes = tags.nodes_in_path(scope.task)
        # The first step is the node's own runnable, which may have any name.
        is_later_step = scope.kind == "chain" and not tags.is_first_step(scope.tags)
        return is_later_step and scope.name in inspection.edge_names(self._served.graph, nodes)

    def _name(self, scope: Scope, chosen: str | None) -> None:
        label = chosen or _label(scope)
        if name := label or _agent_name(scope):
            scope.agent, scope.is_named = str(name), True
            scope.is_tagged |= bool(label and scope.parent)
            if not scope.is_silent and (node := _wrapping_node(scope)):
                node.wrapped_agent = scope.agent


def _become_subagent(graph: Scope, first_node: Scope, root: Graph) -> None:
    graph.subagent = graph
    if not (node := _wrapping_node(graph)):
        return
    is_one_of_several = subgraphs.fans_out(root, tags.nodes_in_path(node.task))
    if not any(scope.is_named for scope in graph.lineage() if scope.node is node):
        # A node that fans out is the graphs' caller. Otherwise the node and its graph are one thing.
        graph.agent = (is_one_of_several and _own_name(graph, first_node)) or node.name
    if not (is_one_of_several or graph.is_silent):
        node.wrapped_agent = graph.agent


def _own_name(graph: Scope, first_node: Scope) -> str | None:
    if graph.name != inspection.UNNAMED:
        return graph.name
    # Middleware's nodes have a dot in their names.
    is_telling = first_node.name not in _GENERIC_NODES and "." not in first_node.name
    return first_node.name if is_telling and not tags.is_plumbing(first_node.tags) else None


def _wrapping_node(scope: Scope) -> Scope | None:
    """The node that runs this chain, unless it does so through a tool."""
    within = takewhile(lambda outer: outer is not scope.node, scope.lineage())
    if scope.is_node or any(outer.kind != "chain" for outer in within):
        return None
    return scope.node


def _label(scope: Scope) -> str | None:
    """The agent that this run's own tags or `agent_id` name, as opposed to those that it inherits."""
    parent = scope.parent
    # The order of tags means nothing: LangChain sometimes sorts them.
    own_tags = sorted(_own_tags(scope))
    for tag in own_tags:
        if tag.startswith(AGENT_TAG) and tag != AGENT_TAG:
            return tag.removeprefix(AGENT_TAG)
    if (named := scope.metadata.get(AGENT_KEY)) and not (parent and parent.metadata.get(AGENT_KEY) == named):
        return str(named)
    if not parent or _is_named_by_its_node(scope):
        return None
    return next(filter(tags.is_users_own, own_tags), None)


def _agent_name(scope: Scope) -> str | None:
    named = tags.agent_name(scope.metadata)
    is_inherited = scope.parent and tags.agent_name(scope.parent.metadata) == named
    return None if is_inherited or _is_named_by_its_node(scope) else named


def _is_named_by_its_node(scope: Scope) -> bool:
    """A node and the runnable it wraps are one thing to the user, and the node's own name ranks higher."""
    parent = scope.parent
    return bool(parent and parent.is_node and parent.is_named and scope.kind == "chain")


def _own_tags(scope: Scope) -> list[str]:
    return [tag for tag in scope.tags if tag not in scope.parent.tags] if scope.parent else scope.tags
