"""Makes what a node gives to `get_stream_writer()` arrive as a custom event.

LangGraph's own writer puts a chunk in the root's stream, with only the path of its graph. A custom event
names the very run that it comes from, so we know its agent and whether it is hidden.
"""

from dataclasses import replace
from functools import partial
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.runtime import Runtime

from agui_langgraph.upstream import tap

EVENT_NAME = "custom"


def writing_events(config: RunnableConfig) -> RunnableConfig:
    return {**config, "configurable": {**config.get("configurable", {}), "__pregel_runtime": _PARENT}}


class _ParentRuntime(Runtime[Any]):
    """A graph merges its own runtime into the one in its config. Its subgraphs inherit that writer."""

    def merge(self, other: Runtime[Any]) -> Runtime[Any]:
        return replace(other, stream_writer=partial(tap.post, EVENT_NAME))


_PARENT = _ParentRuntime()
