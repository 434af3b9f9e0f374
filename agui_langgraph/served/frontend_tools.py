"""Whether a graph can use the tools that a front end sends."""

from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.upstream import copilotkit, subgraphs


class OffersFrontendTools:
    """A base of `FrontendMiddleware`, which cannot be imported without the `agents` extra."""


def takes_frontend_tools(served: ServedGraph) -> bool:
    """As far as can be seen: any node may also call `frontend.tools()`."""
    declares_key = not (served.input_keys or frozenset()).isdisjoint(copilotkit.STATE_KEYS)
    middleware = subgraphs.middleware_of(served.graph)
    return declares_key or any(isinstance(each, OffersFrontendTools) for each in middleware)
