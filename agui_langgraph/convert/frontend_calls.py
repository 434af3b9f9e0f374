"""The interrupt with which a nested agent waits for the browser to run a front-end tool.

The root agent just ends the run, and finds the result in its messages on the next one. A nested agent's
messages are not the thread's, so it must pause where it is and be resumed with the result as a `ToolMessage`.
"""

from typing import Any

from agui_langgraph.protocol.jsonable import Json

# Paused threads hold this key, so it cannot change.
_KEY = "agui_frontend_call"


def waiting_for(call_id: str) -> Json:
    return {_KEY: call_id}


def awaited_call(interrupt_value: Any) -> str | None:
    """The model's id for the call that this interrupt waits for. None for any other interrupt."""
    return interrupt_value.get(_KEY) if isinstance(interrupt_value, dict) else None
