"""Makes what a node gives to `get_stream_writer()` arrive as a custom event.

LangGraph's own writer puts a chunk in the root's stream, with only the path of its graph. A custom event
names the very run that it comes from, so we know its agent and whether it is hidden.
"""

from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.config import get_config
from langgraph.runtime import Runtime

from agui_langgraph.upstream import tap
from agui_langgraph.upstream.inspection import Graph

EVENT_NAME = "custom"
_RUNTIME = "__pregel_runtime"


def writing_events(graph: Graph, config: RunnableConfig) -> RunnableConfig:
    configurable = config.get("configurable", {})
    # A graph that finds a runtime in its config takes that one's store in place of its own.
    given = configurable.get(_RUNTIME) or Runtime(store=graph.store)
    parent = _ParentRuntime(context=given.context, store=given.store)
    return {**config, "configurable": {**configurable, _RUNTIME: parent}}


class _ParentRuntime(Runtime[Any]):
    """A graph merges its own runtime into the one in its config. Its subgraphs inherit that writer."""

    def merge(self, other: Runtime[Any]) -> Runtime[Any]:
        return super().merge(other).override(stream_writer=_write)


def _write(chunk: Any) -> None:
    get_config()  # raises outside any node, as LangGraph's own writer does, rather than losing the chunk
    tap.post(EVENT_NAME, chunk)
