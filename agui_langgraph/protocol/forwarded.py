"""A request's `forwardedProps`, which AG-UI allows to be any JSON value."""

from ag_ui.core import RunAgentInput

from agui_langgraph.protocol.jsonable import Json


def forwarded_props(request: RunAgentInput) -> Json:
    """The props if they are an object, and otherwise an empty one."""
    return request.forwarded_props if isinstance(request.forwarded_props, dict) else {}
