"""What the client may see of a model's reply. Live events, stored marks and history all ask here."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage

from agui_langgraph.convert.calls import calls_of
from agui_langgraph.convert.mark import mark_of
from agui_langgraph.upstream import copilotkit, inspection, tags

AGENT_TAG = "agent:"
AGENT_KEY = "agent_id"


@dataclass(frozen=True, slots=True)
class Visibility:
    # Text stands for reasoning and media too.
    shows_text: bool = True
    # The only tools whose calls are shown, or None for all.
    shown_tools: Collection[str] | None = None
    hidden_tools: Collection[str] = ()

    def shows_call(self, tool_name: str) -> bool:
        is_listed = self.shown_tools is None or tool_name in self.shown_tools
        return is_listed and tool_name not in self.hidden_tools

    def __and__(self, other: "Visibility") -> "Visibility":
        """What both allow."""
        lists = [set(tools) for tools in (self.shown_tools, other.shown_tools) if tools is not None]
        return Visibility(
            self.shows_text and other.shows_text,
            set.intersection(*lists) if lists else None,
            {*self.hidden_tools, *other.hidden_tools},
        )


NOTHING = Visibility(shows_text=False, shown_tools=())


def is_hidden(run_tags: Collection[str], metadata: Mapping[str, Any], hide: Collection[str]) -> bool:
    """Whether a run is inside a node, an agent or a tag that the client must not see."""
    if tags.is_unrendered(run_tags):
        return True
    if not hide:
        return False
    names = (
        *run_tags,
        *(tag.removeprefix(AGENT_TAG) for tag in run_tags),
        *tags.nodes_in_path(tags.task_path(metadata)),
        tags.agent_name(metadata),
        str(metadata.get(AGENT_KEY, "")),
    )
    return any(name in hide for name in names if name)


def hides_node(graph: inspection.Graph, name: str, hide: Collection[str]) -> bool:
    """The same for a whole node, from the graph alone, for when there is no run to look at."""
    inner = inspection.subgraph_at(graph, [name])
    is_listed = name in hide or bool(inner and inner is graph.nodes[name].bound and inner.name in hide)
    return is_listed or is_hidden(*inspection.labels_of(graph, name), hide)


def has_hidden_node(graph: inspection.Graph, hide: Collection[str]) -> bool:
    """At any depth."""
    inners = filter(None, (inspection.subgraph_at(graph, [name]) for name in graph.nodes))
    return any(hides_node(graph, name, hide) for name in graph.nodes) or any(
        has_hidden_node(inner, hide) for inner in inners
    )


def visibility_of_run(
    run_tags: Collection[str], metadata: Mapping[str, Any], hide: Collection[str]
) -> Visibility:
    if is_hidden(run_tags, metadata, hide):
        return NOTHING
    return Visibility(copilotkit.shows_text(metadata), copilotkit.shown_tools(metadata), hide)


def visibility_of_stored(message: AIMessage, hide: Collection[str]) -> Visibility:
    """What the message itself says, for when the run that made it is not at hand."""
    mark = mark_of(message)
    if tags.is_unrendered_id(message.id) or message.name in hide or mark.get("agentId") in hide:
        return NOTHING
    hidden_ids = mark.get("hiddenCalls")
    hidden = {name for call_id, name, _ in calls_of(message) if call_id in hidden_ids} if hidden_ids else ()
    return Visibility(not mark.get("hideText"), None, {*hide, *hidden})
