"""The tags and metadata keys that LangChain and LangGraph put on runs, or that LangGraph's UIs honour."""

from collections.abc import Collection, Mapping
from typing import Any

from langgraph.constants import TAG_HIDDEN, TAG_NOSTREAM

Metadata = Mapping[str, Any]

# Public graphs also use LangGraph's older spelling, and spellings that their own servers filter on.
_NOSTREAM = frozenset(
    {TAG_NOSTREAM, "langsmith:nostream", "no_stream", "no-stream", "skip_stream", "skip-stream"}
)
# The name of the run that `with_fallbacks` puts around its attempts.
FALLBACKS_RUN = "RunnableWithFallbacks"


def is_node(own_tags: Collection[str]) -> bool:
    """`own_tags` leaves out inherited tags, which may be those of a node around the run."""
    return any(tag.startswith("graph:step:") for tag in own_tags)


def is_plumbing(tags: Collection[str]) -> bool:
    """A node that LangGraph added itself, such as `__start__`."""
    return TAG_HIDDEN in tags


def is_nostream(tags: Collection[str]) -> bool:
    return not _NOSTREAM.isdisjoint(tags)


def is_unrendered(tags: Collection[str]) -> bool:
    return "langsmith:do-not-render" in tags


def is_unrendered_id(message_id: str | None) -> bool:
    return message_id is not None and message_id.startswith("do-not-render-")


def is_users_own(tag: str) -> bool:
    """The frameworks' tags all have a colon, but for `nostream`."""
    return ":" not in tag and tag not in _NOSTREAM


def is_retry(tags: Collection[str]) -> bool:
    """A second or later attempt of `with_retry`."""
    return any(tag.startswith("retry:attempt:") for tag in tags)


def sequence_position(tags: Collection[str]) -> list[str]:
    """Where a run stands in its `RunnableSequence`. A node's function is first, and its router later."""
    return [tag for tag in tags if tag.startswith("seq:step:")]


def is_first_step(tags: Collection[str]) -> bool:
    return "seq:step:1" in tags


def is_structured_output(model_options: Metadata) -> bool:
    """`with_structured_output` says so in the options that callbacks get. Stream events lack them."""
    return "ls_structured_output_format" in model_options


def is_inside_node(metadata: Metadata) -> bool:
    """True of a node's run and of all that it calls. False of the root graph's own run."""
    return "langgraph_node" in metadata


def step_number(metadata: Metadata) -> int:
    return int(metadata.get("langgraph_step", 0))


def task_path(metadata: Metadata) -> str:
    """Names the task that a run is in, as `outer:ID|inner:ID`. It is the same when the task runs again."""
    return str(metadata.get("langgraph_checkpoint_ns", ""))


def task_place(metadata: Metadata) -> tuple[object, ...]:
    """Where a task stands: its step, its node or `Send`, and which of a node's subgraph calls it is in."""
    calls = [part for part in task_path(metadata).split("|") if ":" not in part]
    return step_number(metadata), metadata.get("langgraph_node"), str(metadata.get("langgraph_path")), calls


def graph_path(metadata: Metadata) -> str:
    """Names the graph that a node is in, as its stream chunks do. Empty for the root."""
    return task_path(metadata).rpartition("|")[0]


def nodes_in_path(path: str) -> list[str]:
    """The names of the nodes in a task's or a graph's path, outermost first."""
    # A part without a colon only counts a node's second and later subgraph calls.
    return [part.partition(":")[0] for part in path.split("|") if ":" in part]


def tool_call_id(metadata: Metadata) -> str | None:
    """The call that `ToolNode` is running. Everything inside the tool inherits it."""
    return metadata.get("lc_tool_call_id")


def agent_name(metadata: Metadata) -> str | None:
    """The name given to `create_agent`."""
    return metadata.get("lc_agent_name")


def provider_and_model(metadata: Metadata) -> tuple[str | None, str | None]:
    return metadata.get("ls_provider"), metadata.get("ls_model_name")
