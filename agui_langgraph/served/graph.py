"""What the adapter needs to know of a graph, checked once, when it is wrapped."""

import os
from collections.abc import Collection, Sequence
from typing import Any, get_origin

from langgraph.channels import EphemeralValue, LastValue, UntrackedValue
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.constants import START
from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.pregel import Pregel
from langgraph.pregel.protocol import PregelProtocol

from agui_langgraph.served.settings import Settings

Graph = Pregel[Any, Any, Any, Any]

_LANGGRAPH_RECURSION_LIMIT = 10_007
_SYNC_SAVERS = ("SqliteSaver", "PostgresSaver")


class ServedGraph:
    """A compiled graph with the settings it is served under."""

    def __init__(self, graph: object, settings: Settings) -> None:
        self.graph = _servable(graph)
        self.settings = settings
        self.checkpointer = _async_checkpointer(self.graph)
        self.name = self.graph.get_name()
        # Left unset, `astream_events` would fill in LangChain's default of 25 steps.
        default_limit = int(os.environ.get("LANGGRAPH_DEFAULT_RECURSION_LIMIT", _LANGGRAPH_RECURSION_LIMIT))
        self.recursion_limit = (self.graph.config or {}).get("recursion_limit", default_limit)
        self.state_schema: type | None = None
        # An @entrypoint has no state: it takes any keys, or a list of messages.
        self.input_keys: frozenset[str] | None = None
        self.takes_list = False
        state_keys = None
        if isinstance(self.graph, CompiledStateGraph):
            builder = self.graph.builder
            self.state_schema = builder.state_schema
            self.input_keys = frozenset(builder.schemas[builder.input_schema])
            state_keys = frozenset(builder.channels)
            if "__root__" in self.input_keys:
                raise TypeError(
                    "The graph's state is a bare value. Give it named keys, as MessagesState does."
                )
        else:
            self.takes_list = _takes_list(self.graph)
        self.shared = _state_keys("shared_state", settings.shared_state, state_keys)
        self.visible = tuple(
            dict.fromkeys(self.shared + _state_keys("readonly_state", settings.readonly_state, state_keys))
        )
        self._check_writable()
        self.stores_messages = state_keys is not None and "messages" in state_keys

    def accepts(self, key: str) -> bool:
        return self.input_keys is None or key in self.input_keys

    def has_reducer(self, key: str) -> bool:
        channel = self.graph.channels.get(key)
        return channel is not None and not isinstance(channel, LastValue | EphemeralValue | UntrackedValue)

    def _check_writable(self) -> None:
        for key in self.shared:
            if key in self.settings.readonly_state:
                raise ValueError(f"{key!r} is in both shared_state and readonly_state. Keep it in one.")
            if self.takes_list or not self.accepts(key):
                raise ValueError(
                    f"shared_state names {key!r}, which the graph does not take as input. "
                    "Add it to the input schema, or move it to readonly_state."
                )


def _servable(graph: object) -> Graph:
    if isinstance(graph, StateGraph):
        raise TypeError("The graph is not compiled. Pass graph.compile().")
    if _is_remote(graph):
        raise TypeError(
            "A RemoteGraph has no astream_events. Serve it where it runs, or call it from a node: "
            "return await remote.ainvoke(state)."
        )
    if not isinstance(graph, Pregel):
        raise TypeError(
            f"Expected a compiled LangGraph graph, not {type(graph).__name__}. "
            "Pass the result of StateGraph.compile(), create_agent() or @entrypoint."
        )
    for name, node in graph.nodes.items():
        if _is_remote(node.bound):
            raise TypeError(
                f"Node {name!r} is a RemoteGraph, whose result astream_events loses. "
                "Make the node a function that returns await remote.ainvoke(state)."
            )
        if isinstance(node.bound, Pregel):
            _servable(node.bound)
    return graph


def _is_remote(graph: object) -> bool:
    return isinstance(graph, PregelProtocol) and not isinstance(graph, Pregel)


def _async_checkpointer(graph: Graph) -> BaseCheckpointSaver[Any] | None:
    saver = graph.checkpointer
    if saver is True:
        raise TypeError(
            "checkpointer=True is for subgraphs. Compile with a checkpointer such as InMemorySaver()."
        )
    if not isinstance(saver, BaseCheckpointSaver):
        return None
    implemented_by = type(saver).aget_tuple.__qualname__.partition(".")[0]
    if implemented_by in (*_SYNC_SAVERS, BaseCheckpointSaver.__name__):
        name = type(saver).__name__
        raise TypeError(
            f"{name} has no async methods. Compile with an async checkpointer, such as Async{name}."
        )
    return saver


def _takes_list(entrypoint: Graph) -> bool:
    start = entrypoint.channels.get(START)
    annotation = getattr(start, "ValueType", None)
    kind = get_origin(annotation) or annotation
    if start is None or kind in (str, int, float, bool):
        raise TypeError(
            "The graph's input is not a conversation. Use a StateGraph, or an @entrypoint that takes "
            'a list of messages or a dict with "messages".'
        )
    return kind in (list, Sequence)


def _state_keys(option: str, keys: Collection[str], known: frozenset[str] | None) -> tuple[str, ...]:
    if isinstance(keys, str):
        raise TypeError(f"{option} is a list of keys: write [{keys!r}].")
    for key in keys:
        if key == "messages":
            raise ValueError(f'Take "messages" out of {option}: messages are sent as the transcript.')
        if known is not None and key not in known:
            raise ValueError(f"{option} names {key!r}, but the graph's state has only {sorted(known)}.")
    return tuple(keys)
