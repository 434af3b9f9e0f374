"""What the front end sent with the current run, for any node or tool to read."""

from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.ui.current import served_run


def tools() -> list[Json]:
    """The front end's tools, as `{name, description, parameters}`: ready for `bind_tools`."""
    run = served_run.get()
    return run.tools if run else []


def context() -> list[Json]:
    """The front end's context, as `{description, value}`. It is the browser's word."""
    run = served_run.get()
    return run.context if run else []


def tool_choice() -> str | None:
    """The one of `tools()` that the page asks the model to call, if any: `bind_tools` takes it as it is."""
    run = served_run.get()
    return run.tool_choice if run else None
