"""A graph's nodes and edges, as the playground draws them.

`get_graph()` is public. Where a node keeps its tags is not: see `_labels`.
"""

from collections.abc import Collection, Iterator
from typing import NotRequired, TypedDict

from langchain_core.runnables.graph import Edge
from langgraph.constants import END, START, TAG_HIDDEN
from langgraph.pregel import Pregel

from agui_langgraph.upstream.inspection import Graph


class OutlineNode(TypedDict):
    id: str
    subgraph: NotRequired["Outline"]


class OutlineEdge(TypedDict):
    source: str
    target: str
    conditional: bool
    label: NotRequired[str]


class Outline(TypedDict):
    name: str
    nodes: list[OutlineNode]
    edges: list[OutlineEdge]


def outline(graph: Graph, hide: Collection[str], enclosing: tuple[Graph, ...] = ()) -> Outline:
    """Nodes that `hide` names, or whose tag or subgraph it names, are left out, and edges pass over them."""
    drawn = graph.get_graph()
    # A RemoteGraph stays a plain node, since drawing it would call its server.
    subgraphs = {
        name: subgraph
        for name, subgraph in graph.get_subgraphs()
        if isinstance(subgraph, Pregel) and subgraph not in (graph, *enclosing)
    }
    hidden = {
        name
        for name in drawn.nodes.keys() - {START, END}
        if not _labels(graph, name, subgraphs.get(name)).isdisjoint((*hide, TAG_HIDDEN))
    }
    nodes: list[OutlineNode] = [{"id": name} for name in drawn.nodes if name not in hidden]
    for node in nodes:
        if subgraph := subgraphs.get(node["id"]):
            node["subgraph"] = outline(subgraph, hide, (graph, *enclosing))
    edges = {
        (edge["source"], edge["target"]): edge
        for node in nodes
        for edge in _edges_from(node["id"], drawn.edges, hidden)
    }
    return {"name": graph.get_name(), "nodes": nodes, "edges": list(edges.values())}


def _labels(graph: Graph, name: str, subgraph: Graph | None) -> set[str]:
    """Every name and tag that the node goes by. `with_config(tags=...)` keeps tags in `config`."""
    node = graph.nodes[name]
    labels = {name, *(node.tags or ())}
    for runnable in (node.bound, subgraph):
        labels.update((getattr(runnable, "config", None) or {}).get("tags", ()))
    return labels | {subgraph.get_name()} if subgraph else labels


def _edges_from(source: str, edges: list[Edge], hidden: set[str]) -> Iterator[OutlineEdge]:
    """The edges to the nearest nodes that are shown."""
    to_leave, passed = [(source, False)], set()
    while to_leave:
        here, after_condition = to_leave.pop()
        for edge in (edge for edge in edges if edge.source == here):
            conditional = after_condition or edge.conditional
            if edge.target not in hidden:
                shown: OutlineEdge = {"source": source, "target": edge.target, "conditional": conditional}
                if edge.data is not None and here == source:
                    shown["label"] = str(edge.data)
                yield shown
            elif edge.target not in passed:
                passed.add(edge.target)
                to_leave.append((edge.target, conditional))
