"""The tree of LangChain runs, and the agent that each belongs to."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from langgraph.constants import TAG_NOSTREAM

from agui_langgraph.protocol.jsonable import Json, present
from agui_langgraph.served.visibility import Visibility

if TYPE_CHECKING:
    from langchain_core.runnables.schema import StreamEvent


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
    # Whether a tag or metadata on this very run named its agent.
    labelled: bool = False
    # Under `nostream`.
    quiet: bool = False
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

    def lineage(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def record(self, message_id: str) -> None:
        for scope in self.lineage():
            scope.made[message_id] = self

    def tag(self) -> Json:
        """The field that places an event in its subagent, for as long as that runs."""
        return {"subagentRunId": self.subagent.id} if self.subagent and not self.subagent.ended else {}

    def origin(self, **metadata: Any) -> Json:
        """The fields that say where an event comes from."""
        return {**self.tag(), "metadata": present(**{"agentId": self.agent, **metadata})}

    def placement(self) -> Json:
        """Metadata that tells a nested agent's messages from those of the graph's own conversation."""
        in_tool = any(scope.kind == "tool" for scope in self.lineage())
        subgraph = self.subagent.name if self.subagent and not in_tool else None
        return present(parentToolCallId=self.call_id, subgraph=subgraph)


class Scopes:
    def __init__(self, graph_name: str, agent_id: Callable[[StreamEvent], str | None] | None) -> None:
        self.root = Scope("", "chain", graph_name, graph_name)
        self._running: dict[str, Scope] = {}
        self._agent_id = agent_id

    def get(self, run_id: str) -> Scope | None:
        return self._running.get(run_id)

    def enclosing(self, event: StreamEvent) -> Scope:
        """The innermost run around an event that has not ended."""
        for run_id in (event["run_id"], *reversed(event["parent_ids"])):
            if scope := self._running.get(run_id):
                return scope
        return self.root

    def start(self, event: StreamEvent, kind: str) -> Scope:
        parent = self.enclosing(event) if event["parent_ids"] and self.root.id else None
        scope = Scope(
            event["run_id"], kind, event["name"], self.root.agent, event["tags"], event["metadata"], parent
        )
        if parent is None:
            self.root = scope
        else:
            is_node = kind == "chain" and any(tag.startswith("graph:step:") for tag in _new_tags(scope))
            if is_node and parent is not self.root and parent.subagent is not parent:
                _become_subagent(parent)
            scope.agent, scope.subagent, scope.call_id = parent.agent, parent.subagent, parent.call_id
            scope.node = scope if is_node else parent.node
        scope.quiet = TAG_NOSTREAM in scope.tags or bool(parent and parent.quiet)
        if label := (self._agent_id and self._agent_id(event)) or _label(scope):
            scope.agent, scope.labelled = str(label), True
            if node := _wrapping_node(scope):
                node.wrapped_agent = scope.agent
        self._running[scope.id] = scope
        if parent:
            parent.children[scope.id] = scope
        return scope

    def end(self, scope: Scope, error: BaseException | None) -> None:
        scope.ended, scope.error = True, error
        self._running.pop(scope.id, None)
        if scope.parent:
            scope.parent.children.pop(scope.id, None)


def _become_subagent(graph: Scope) -> None:
    """A run shows itself to be a graph only when its first node starts."""
    graph.subagent = graph
    if node := _wrapping_node(graph):
        if not any(scope.labelled for scope in graph.lineage() if scope.node is node):
            graph.agent = node.name
        node.wrapped_agent = graph.agent


def _wrapping_node(scope: Scope) -> Scope | None:
    """The node that runs this chain, unless it does so through a tool."""
    within = takewhile(lambda outer: outer is not scope.node, scope.lineage())
    if scope.quiet or scope.node is scope or any(outer.kind != "chain" for outer in within):
        return None
    return scope.node


def _label(scope: Scope) -> str | None:
    """The agent that this run names itself, as opposed to what it inherits."""
    parent = scope.parent
    inherited = parent.metadata if parent else {}
    # The order of tags means nothing: LangChain sometimes sorts them.
    tags = sorted(_new_tags(scope))
    for tag in tags:
        if tag.startswith("agent:") and tag != "agent:":
            return tag.removeprefix("agent:")
    if (named := scope.metadata.get("agent_id")) != inherited.get("agent_id") and named:
        return str(named)
    # A node and the runnable it wraps are one thing to the user, and the node's explicit name ranks higher.
    if parent and parent.node is parent and parent.labelled and scope.kind == "chain":
        return None
    # Framework tags all have a colon, but for nostream.
    if parent and (plain := [tag for tag in tags if ":" not in tag and tag != TAG_NOSTREAM]):
        return plain[0]
    if (named := scope.metadata.get("lc_agent_name")) != inherited.get("lc_agent_name") and named:
        return str(named)
    return None


def _new_tags(scope: Scope) -> list[str]:
    return [tag for tag in scope.tags if tag not in scope.parent.tags] if scope.parent else scope.tags
