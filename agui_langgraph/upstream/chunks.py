"""The chunks that the root graph streams under `astream_events`, as `(namespace, mode, payload)`."""

from collections.abc import Collection, Iterator
from typing import Any

from langgraph.errors import GraphInterrupt

from agui_langgraph.upstream.tags import is_plumbing

# What `astream_events` must be given for the root's chunks to have that shape.
STREAM_OPTIONS: dict[str, Any] = {
    "stream_mode": ["updates", "values", "custom", "checkpoints"],
    "subgraphs": True,
}
_INTERRUPT = "__interrupt__"
_METADATA = "__metadata__"


def graph_path(namespace: tuple[str, ...]) -> str:
    """The same as `tags.graph_path` gives for the graph's nodes."""
    return "|".join(namespace)


def node_updates(updates: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    return ((name, update) for name, update in updates.items() if name not in (_INTERRUPT, _METADATA))


def is_cached(updates: dict[str, Any]) -> bool:
    """The node did not run: its result was in the cache, or it finished before a sibling paused the graph."""
    return bool(updates.get(_METADATA, {}).get("cached"))


def interrupt_ids(updates: dict[str, Any]) -> frozenset[str] | None:
    """Empty for a static breakpoint, and None if the chunk is not about a pause."""
    return frozenset(item.id for item in updates[_INTERRUPT]) if _INTERRUPT in updates else None


def unreported_ids(node_tags: Collection[str], error: BaseException | None) -> frozenset[str]:
    """The interrupts that no chunk reports: those of `__start__`, which runs the edges from START."""
    is_unreported = isinstance(error, GraphInterrupt) and is_plumbing(node_tags)
    return frozenset(item.id for item in error.args[0]) if error and is_unreported else frozenset()


def only_interrupts(values: Any) -> bool:
    return isinstance(values, dict) and values.keys() == {_INTERRUPT}


def checkpoint_id(checkpoint: dict[str, Any]) -> str | None:
    found: str | None = checkpoint["config"]["configurable"].get("checkpoint_id")
    return found
