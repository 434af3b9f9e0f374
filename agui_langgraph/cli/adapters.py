"""From the command's options to an adapter for each graph."""

import dataclasses
from argparse import Namespace
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from typing import Any, cast

from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver

from agui_langgraph.adapter import GraphAdapter
from agui_langgraph.cli import storage, targets
from agui_langgraph.cli.errors import UsageError
from agui_langgraph.options import Options
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.served.context import context_fields
from agui_langgraph.served.fields import fields_of
from agui_langgraph.served.graph import Graph, ServedGraph
from agui_langgraph.served.settings import Settings
from agui_langgraph.upstream import copilotkit, inspection

_CONFIG_KEYS = ("recursion_limit", "max_concurrency", "tags", "metadata")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Serving:
    """How the command at hand serves its graphs."""

    # Whether only the developer can reach it, so that errors can be shown in full.
    is_private: bool
    # Whether the client also sees all threads, state and context.
    shows_everything: bool = False
    keeps_threads: bool = False


async def adapters_for(
    options: Namespace, project: targets.Project, serving: Serving, stack: AsyncExitStack
) -> dict[str, GraphAdapter]:
    config = _config(dict(options.config))
    graphs = {name: await targets.build(project, name, config, stack) for name in project.graphs}
    adapters = {}
    for name, graph in graphs.items():
        chosen = _chosen_options(options, graph, graphs)
        if _forgets_on_exit(graph) and serving.keeps_threads:
            saver = await storage.open_saver(name, project, stack)
            saver.serde = getattr(graph.checkpointer, "serde", saver.serde)
            graph = graph.copy({"checkpointer": saver})
        elif graph.checkpointer is None:
            chosen["checkpointer"] = InMemorySaver()
        try:
            if serving.shows_everything:
                chosen |= _everything_shown(ServedGraph(graph, Settings(**chosen)))
            chosen["format_error"] = _in_full if serving.is_private else None
            adapters[name] = GraphAdapter(graph, **cast(Options, chosen))
        except (TypeError, ValueError) as error:
            raise UsageError(f"{name}: {error}") from None
        stack.push_async_callback(adapters[name].aclose)
    return adapters


def _forgets_on_exit(graph: Graph) -> bool:
    return graph.checkpointer is None or type(graph.checkpointer) is InMemorySaver


def _config(values: Json) -> RunnableConfig:
    config = {key: values.pop(key) for key in _CONFIG_KEYS if key in values}
    nested = values.pop("configurable", {})
    if not isinstance(nested, dict):
        raise UsageError("--config: configurable must be a JSON object.")
    return cast(RunnableConfig, {**config, "configurable": nested | values})


def _chosen_options(options: Namespace, graph: Graph, graphs: Mapping[str, Graph]) -> dict[str, Any]:
    def meant_for_it(names_in: Callable[[Graph], Any]) -> Callable[[str | None], bool]:
        # A name goes to the graphs that have it. One that none has is left in, to be refused.
        elsewhere = {name for other in graphs.values() for name in names_in(other)} - set(names_in(graph))
        return lambda name: name not in elsewhere

    is_its_key, is_its_field = meant_for_it(lambda each: each.channels), meant_for_it(context_fields)
    keys = {option: getattr(options, option) for option in ("messages_key", "input_key", "output_key")}
    return {
        **{option: key for option, key in keys.items() if is_its_key(key)},
        "shared_state": list(filter(is_its_key, options.shared_state)),
        "readonly_state": list(filter(is_its_key, options.readonly_state)),
        "context": {name: value for name, value in options.context if is_its_field(name)} or None,
        "client_context": list(filter(is_its_field, getattr(options, "client_context", ()))),
        "media_hosts": getattr(options, "media_hosts", ()),
        "hide": options.hide,
    }


def _everything_shown(served: ServedGraph) -> dict[str, Any]:
    """The options that show a developer all of the graph. A flag that was given takes their place."""
    settings = served.settings
    shown_elsewhere = {
        served.messages_key,
        *served.shared,
        *(served.form.fields.names if served.form else ()),
        *copilotkit.STATE_KEYS,
        *inspection.AGENT_ROUTING_KEYS,
    }
    schemas = inspection.schemas_of(served.graph)
    state_keys = [key for key in fields_of(served.state_schema) if schemas and key in schemas.state_keys]
    return {
        "single_user": True,
        "readonly_state": settings.readonly_state
        or [key for key in state_keys if key not in shown_elsewhere],
        "client_context": settings.client_context or list(context_fields(served.graph)),
    }


def _in_full(failure: BaseException | ToolMessage) -> str:
    """On the developer's own machine there is nobody to hide an error from."""
    return failure.text if isinstance(failure, ToolMessage) else f"{type(failure).__name__}: {failure}"
