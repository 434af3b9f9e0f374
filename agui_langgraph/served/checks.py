"""Refuses a graph or an option that cannot work, when the graph is wrapped, with the fix in the message."""

from collections.abc import Collection
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import StateGraph
from langgraph.pregel import Pregel

from agui_langgraph.upstream import inspection
from agui_langgraph.upstream.inspection import Graph
from agui_langgraph.upstream.remote import is_remote


def compiled_graph(graph: object) -> Graph:
    if isinstance(graph, StateGraph):
        raise TypeError("The graph is not compiled. Pass graph.compile().")
    if is_remote(graph):
        raise TypeError(
            "A RemoteGraph has no astream_events. Serve it where it runs, or make it a node of a local graph."
        )
    if not isinstance(graph, Pregel):
        raise TypeError(
            f"Expected a compiled LangGraph graph, not {type(graph).__name__}. "
            "Pass the result of StateGraph.compile(), create_agent() or @entrypoint."
        )
    return graph


def with_checkpointer(graph: Graph, saver: object) -> Graph:
    """A copy of the graph that has the `checkpointer` option's saver, if one is given."""
    if saver is None or saver is graph.checkpointer:
        return graph
    if not isinstance(saver, BaseCheckpointSaver):
        raise TypeError(
            f"checkpointer must be a saver such as InMemorySaver(), not {type(saver).__name__}. "
            "Enter the result of from_conn_string() with `async with` first."
        )
    if isinstance(graph.checkpointer, BaseCheckpointSaver):
        raise ValueError("The graph was compiled with a checkpointer. Remove that one, or the option.")
    return graph.copy({"checkpointer": saver})


def async_checkpointer(graph: Graph) -> BaseCheckpointSaver[Any] | None:
    saver = graph.checkpointer
    if saver is True:
        raise TypeError(
            "checkpointer=True is for subgraphs. Compile with a checkpointer such as InMemorySaver()."
        )
    if not isinstance(saver, BaseCheckpointSaver):
        return None
    if inspection.is_sync_only(saver):
        name = type(saver).__name__
        raise TypeError(
            f"{name} has no async methods. Compile with an async checkpointer, such as Async{name}."
        )
    return saver


def known_keys(
    option: str, keys: Collection[str], known: Collection[str] | None, where: str = "state"
) -> None:
    """`known` is None for an `@entrypoint`, whose keys cannot be told."""
    for key in keys:
        if known is not None and key not in known:
            raise ValueError(f"{option} names {key!r}, but the graph's {where} has only {sorted(known)}.")
