"""What a compiled graph can tell about itself, through attributes that LangGraph does not document."""

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.channels import EphemeralValue, LastValue, UntrackedValue
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.constants import START
from langgraph.graph import add_messages
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import ToolNode
from langgraph.pregel import Pregel
from langgraph.types import PregelTask

Graph = Pregel[Any, Any, Any, Any]

# The name of a graph that was compiled without one.
UNNAMED = "LangGraph"
# The one state key of a graph whose state is a bare value, such as a list.
BARE_STATE_KEY = "__root__"
# The state keys in which `create_agent` keeps its own routing.
AGENT_ROUTING_KEYS = ("jump_to",)

_DEFAULT_RECURSION_LIMIT = 10_007
_SYNC_SAVERS = ("SqliteSaver", "PostgresSaver", BaseCheckpointSaver.__name__)


@dataclass(frozen=True)
class Schemas:
    """What a `StateGraph` was built from. Input and output are the state unless declared apart."""

    state: type
    input: type
    output: type
    state_keys: frozenset[str]
    input_keys: tuple[str, ...]
    output_keys: tuple[str, ...]


def schemas_of(graph: Graph) -> Schemas | None:
    """None for an `@entrypoint`, which has no state."""
    if not isinstance(graph, CompiledStateGraph):
        return None
    builder = graph.builder

    def keys(schema: type) -> tuple[str, ...]:
        # Managed values, such as `is_last_step`, are in the schema but have no channel.
        return tuple(key for key in builder.schemas[schema] if key in builder.channels)

    return Schemas(
        builder.state_schema,
        builder.input_schema,
        builder.output_schema,
        frozenset(builder.channels),
        keys(builder.input_schema),
        keys(builder.output_schema),
    )


def entrypoint_input(graph: Graph) -> Any:
    """The annotation of an `@entrypoint`'s parameter, or None if the graph is a hand-made `Pregel`."""
    start = graph.channels.get(START)
    return None if start is None else getattr(start, "ValueType", Any)


def subgraph_at(graph: Graph, nodes: Sequence[str]) -> Graph | None:
    """The graph that the node at the end of this path runs, if LangGraph can tell without running it."""
    for name in nodes:
        node = graph.nodes.get(name)
        if not (node and node.subgraphs and isinstance(inner := node.subgraphs[0], Pregel)):
            return None
        graph = inner
    return graph


def config_within(config: RunnableConfig, task: PregelTask, subgraph: Graph) -> RunnableConfig:
    """Where a task's subgraph keeps its checkpoints. `config` is of a checkpoint of the task's own graph."""
    outer = config["configurable"]
    path = [*filter(None, outer.get("checkpoint_ns", "").split("|")), f"{task.name}:{task.id}"]
    if subgraph.checkpointer is True:  # all its runs share one namespace, which names no task
        path = [part.partition(":")[0] for part in path]
    return {"configurable": {"thread_id": outer["thread_id"], "checkpoint_ns": "|".join(path)}}


def edge_names(graph: Graph, nodes: Sequence[str]) -> list[str]:
    """The names under which the conditional edges of the node at this path run, as children of that node."""
    if nodes and isinstance(holder := subgraph_at(graph, nodes[:-1]), CompiledStateGraph):
        paths = [edge.path for edge in holder.builder.branches.get(nodes[-1], {}).values()]
        # A lambda has no name, and its run is called "Unnamed".
        return [name for path in paths for name in (path.get_name(), path.name or "Unnamed")]
    return []


def is_plain_tool_node(graph: Graph, nodes: Sequence[str]) -> bool:
    """Whether the node at this path is a `ToolNode` that has nothing of the user's around its calls."""
    holder = subgraph_at(graph, nodes[:-1]) if nodes else None
    bound = getattr(holder.nodes.get(nodes[-1]), "bound", None) if holder else None
    return type(bound) is ToolNode and not (bound._wrap_tool_call or bound._awrap_tool_call)


def labels_of(graph: Graph, name: str) -> tuple[list[str], dict[str, Any]]:
    """The tags and metadata that a node, or the runnable that it is, gives to all that runs inside it."""
    if not (node := graph.nodes.get(name)):
        return [], {}
    config = getattr(node.bound, "config", None) or {}
    return [*(node.tags or ()), *config.get("tags", ())], {
        **(node.metadata or {}),
        **config.get("metadata", {}),
    }


def functions_of(runnable: object) -> list[Any]:
    """A node's sync and async functions."""
    attributes = getattr(_unwrapped(runnable), "__dict__", {})
    return [attributes[kind] for kind in ("func", "afunc") if attributes.get(kind)]


def is_tool_node(graph: Graph, name: str) -> bool:
    return name in graph.nodes and isinstance(_unwrapped(graph.nodes[name].bound), ToolNode)


def _unwrapped(runnable: object) -> object:
    """What is under `with_config`, `with_retry` or `with_fallbacks`."""
    # Not `getattr`: `with_fallbacks` evaluates the annotations of any method that is looked up through it,
    # which raises for those of a `ToolNode`.
    attributes = getattr(runnable, "__dict__", {})
    inner = attributes.get("bound", attributes.get("runnable"))
    return _unwrapped(inner) if isinstance(inner, Runnable) else runnable


def has_reducer(graph: Graph, key: str) -> bool:
    channel = graph.channels.get(key)
    return channel is not None and not isinstance(channel, LastValue | EphemeralValue | UntrackedValue)


def adds_messages(graph: Graph, key: str) -> bool:
    """Whether the key's reducer is `add_messages`, plain or with options such as `format=`."""
    reducer = getattr(graph.channels.get(key), "operator", None)
    configured: Any = add_messages(format=None)  # type: ignore[call-arg]
    return reducer is add_messages or (isinstance(reducer, partial) and reducer.func is configured.func)


def recursion_limit(graph: Graph) -> int:
    """The limit that `ainvoke` would use. Left unset, `astream_events` fills in LangChain's 25 steps."""
    default = int(os.environ.get("LANGGRAPH_DEFAULT_RECURSION_LIMIT", _DEFAULT_RECURSION_LIMIT))
    return (graph.config or {}).get("recursion_limit", default)


def is_sync_only(saver: BaseCheckpointSaver[Any]) -> bool:
    """Such a checkpointer has async methods too, which raise `NotImplementedError`."""
    return type(saver).aget_tuple.__qualname__.partition(".")[0] in _SYNC_SAVERS


def global_names(graph: Graph) -> Iterator[tuple[str, str]]:
    """Each module and variable that holds the graph, beginning with the modules that define its nodes.

    Those are not enough: the nodes of a prebuilt agent are all defined in the library that builds it.
    """
    functions = [function for node in graph.nodes.values() for function in functions_of(node.bound)]
    modules = {name: _variables_of(module) for name, module in sys.modules.copy().items()}
    # Modules are listed as they finish loading, so the one that built the graph precedes those that import
    # it. But one that is still loading is listed as it began.
    others = sorted(modules, key=lambda name: getattr(modules[name].get("__spec__"), "_initializing", False))
    for name in dict.fromkeys([*(getattr(function, "__module__", "") for function in functions), *others]):
        yield from ((name, key) for key, value in modules.get(name, {}).copy().items() if value is graph)


def _variables_of(module: object) -> dict[str, Any]:
    try:
        # Any ordinary look-up would make a lazily imported module load.
        variables: dict[str, Any] = object.__getattribute__(module, "__dict__")
    except AttributeError:
        return {}
    return variables
