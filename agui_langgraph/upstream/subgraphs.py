"""What a compiled graph's nodes tell of the graphs and middleware inside them."""

from collections.abc import Collection, Iterator, Sequence

from langgraph.config import get_config
from langgraph.pregel import Pregel

from agui_langgraph.upstream.inspection import Graph, functions_of, schemas_of

_FAN_OUT = {"gather", "TaskGroup", "as_completed", "batch", "abatch", "ThreadPoolExecutor"}


def keys_shared_with(graph: Graph, nodes: Sequence[str], keys: Collection[str]) -> list[str]:
    """Which of the graph's keys mean the same in the subgraph that this path of nodes leads to."""
    if not nodes:
        return list(keys)
    node, outer = graph.nodes.get(nodes[0]), schemas_of(graph)
    inner = node.subgraphs[0] if node and node.subgraphs else None
    if not (node and outer and isinstance(inner, Pregel) and (schemas := schemas_of(inner))):
        return []
    # A function that calls a graph maps its state as it likes, so a key there may be private.
    if node.bound is not inner and schemas.state is not outer.state:
        return []
    return keys_shared_with(inner, nodes[1:], [key for key in keys if key in schemas.output_keys])


def fans_out(graph: Graph, nodes: Sequence[str]) -> bool:
    """Whether the function of the node at this path starts several things at once, by the names that it uses.

    Events cannot tell in time: the first subgraph is under way before the second one starts.
    """
    node = graph.nodes.get(nodes[0]) if nodes else None
    if node and len(nodes) > 1:
        return any(isinstance(inner, Pregel) and fans_out(inner, nodes[1:]) for inner in node.subgraphs)
    functions = functions_of(node.bound) if node else ()
    names = (name for each in functions for name in getattr(getattr(each, "__code__", None), "co_names", ()))
    return not _FAN_OUT.isdisjoint(names)


def middleware_of(graph: Graph) -> Iterator[object]:
    """The `create_agent` middleware, here or in any subgraph, whose hooks are nodes."""
    for node in graph.nodes.values():
        for function in functions_of(node.bound):
            yield getattr(function, "__self__", None)
        for inner in node.subgraphs:
            yield from middleware_of(inner) if isinstance(inner, Pregel) else ()


def has_checkpointer() -> bool:
    """Whether the running node's graph saves checkpoints, with its own checkpointer or an inherited one."""
    # The config names the outer checkpointer even under `checkpointer=False`. Only the graph's loop knows.
    call = get_config()["configurable"].get("__pregel_call")
    loop = getattr(getattr(call, "keywords", {}).get("schedule_task"), "__self__", None)
    return getattr(loop, "checkpointer", None) is not None
