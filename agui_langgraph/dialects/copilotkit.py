"""The conventions of CopilotKit's front end."""

from typing import Any

from ag_ui.core import AssistantMessage, Message, RunAgentInput

from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.jsonable import Json, encode

_A2UI_CALL = "log_a2ui_event"
_A2UI_FIELDS = ("name", "surfaceId", "sourceComponentId", "context")


def read_a2ui_action(request: RunAgentInput) -> None:
    """Turn a click on an A2UI surface into a user message that the model gets and the chat does not show.

    The click comes in `forwardedProps.a2uiAction`. CopilotKit's middleware also reports it as a tool call
    with a result. No model made that call, so it is dropped: nothing may execute it or trust its result.
    """
    made_up = set()
    for message in request.messages:
        if isinstance(message, AssistantMessage) and message.tool_calls:
            made_up |= {call.id for call in message.tool_calls if call.function.name == _A2UI_CALL}
    if made_up:
        _drop_calls(request, made_up)
    forwarded: Any = request.forwarded_props
    match forwarded:
        case {"a2uiAction": {"userAction": dict(action)}}:
            told = {name: action[name] for name in _A2UI_FIELDS if name in action}
            text = f"The user used the interface: {encode(told).decode()}"
            request.forwarded_props = {**forwarded, "unseenMessage": text}
        case {"a2uiAction": action} if action:
            raise RequestError.bad_field("forwardedProps.a2uiAction.userAction", "must be an object.")


def _drop_calls(request: RunAgentInput, call_ids: set[str]) -> None:
    kept: list[Message] = []
    for message in request.messages:
        if isinstance(message, AssistantMessage) and message.tool_calls:
            others = [call for call in message.tool_calls if call.id not in call_ids]
            if others or message.content:
                kept.append(message.model_copy(update={"tool_calls": others or None}))
        elif message.role != "tool" or message.tool_call_id not in call_ids:
            kept.append(message)
    request.messages = kept


def interrupt_events(interrupts: list[Json]) -> list[Json]:
    """One `on_interrupt` event for each of the graph's interrupts, with its value as a string."""
    values = {}
    for interrupt in interrupts:
        # A batch of approvals is one interrupt of the graph's, and several of AG-UI's that share its id.
        graphs_id = interrupt["id"].partition(":")[0]
        values[graphs_id] = interrupt.get("metadata", {}).get("langgraph", {}).get("raw", interrupt)
    return [
        {
            "type": "CUSTOM",
            "name": "on_interrupt",
            "value": value if isinstance(value, str) else encode(value).decode(),
        }
        for value in values.values()
    ]
