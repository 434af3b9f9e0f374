"""The conventions of graphs written for CopilotKit or ag-ui-langgraph."""

from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from ag_ui.core import Context, RunAgentInput
from langchain_core.messages import AIMessage

from agui_langgraph.protocol.jsonable import Json, jsonable, parsed_arguments, present

_PREFIX = "copilotkit_"
_STATE_EVENTS = ("manually_emit_state", "manually_emit_intermediate_state")


def properties(request: RunAgentInput) -> Json:
    """What CopilotKit's middleware looks for under `copilotkit`, in state and then in config."""
    return {
        "actions": [
            tool.model_dump(include={"name", "description", "parameters"}) for tool in request.tools or ()
        ],
        "context": [item.model_dump(include={"description", "value"}) for item in request.context or ()],
    }


def state_for(request: RunAgentInput, declared: frozenset[str]) -> Json:
    """The conventional keys that the graph declares. All are set on every run, so withdrawn tools go."""
    if declared.isdisjoint(("tools", "ag-ui", "copilotkit")):
        return {}
    copilotkit = properties(request)
    forwarded = request.forwarded_props if isinstance(request.forwarded_props, dict) else {}
    ag_ui = present(
        tools=copilotkit["actions"],
        context=[Context(**item) for item in copilotkit["context"]],
        inject_a2ui_tool=forwarded.get("injectA2UITool")
        if isinstance(forwarded.get("injectA2UITool"), bool)
        else None,
    )
    values = {"tools": copilotkit["actions"], "ag-ui": ag_ui, "copilotkit": copilotkit}
    return {key: value for key, value in values.items() if key in declared}


def keeping_parked_calls(values: Json, paused: Json) -> Json:
    """CopilotKit's middleware keeps a reply's front-end calls under the same key until the turn ends."""
    if "copilotkit" in values and isinstance(paused.get("copilotkit"), dict):
        return values | {"copilotkit": paused["copilotkit"] | values["copilotkit"]}
    return values


def shows_text(metadata: Mapping[str, Any]) -> bool:
    return _flag(metadata, "emit-messages") is not False


def shown_tools(metadata: Mapping[str, Any]) -> list[str] | None:
    """The only tools whose calls are shown, or None for all."""
    flag = _flag(metadata, "emit-tool-calls")
    if isinstance(flag, str | list):
        return [flag] if isinstance(flag, str) else flag
    return [] if flag is False else None


def shows_call(metadata: Mapping[str, Any], tool_name: str) -> bool:
    flag = _flag(metadata, "emit-tool-calls")
    if isinstance(flag, str | list):
        return tool_name in ([flag] if isinstance(flag, str) else flag)
    return flag is not False


def predicted_state(metadata: Mapping[str, Any], tool_name: str) -> list[Json]:
    """The `PredictState` value to send ahead of this tool's arguments, if any."""
    rules = jsonable(metadata.get("predict_state") or metadata.get("copilotkit:emit-intermediate-state"))
    if not isinstance(rules, list):
        return []
    rules = [rule for rule in rules if isinstance(rule, dict)]
    return rules if any(rule.get("tool") == tool_name for rule in rules) else []


def emitted_message(name: str, value: Any) -> AIMessage | None:
    """The message that a `manually_emit_message` or `manually_emit_tool_call` event stands for."""
    match name.removeprefix(_PREFIX), value:
        case "manually_emit_message", {"message": str(text)}:
            return AIMessage(text, id=str(value.get("message_id") or uuid4()))
        case "manually_emit_tool_call", {"name": str(tool)}:
            call_id, args = str(value.get("id") or uuid4()), value.get("args") or {}
            args = parsed_arguments(args) if isinstance(args, str) else args
            call = {"id": call_id, "name": tool, "args": args if isinstance(args, dict) else {}}
            return AIMessage("", id=call_id, tool_calls=[call])
    return None


def emits_state(name: str) -> bool:
    return name.removeprefix(_PREFIX) in _STATE_EVENTS


def custom_event_name(name: str) -> str:
    return "Exit" if name == "copilotkit_exit" else name


def _flag(metadata: Mapping[str, Any], name: str) -> Any:
    return metadata.get(name, metadata.get(f"copilotkit:{name}"))
