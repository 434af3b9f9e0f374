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
