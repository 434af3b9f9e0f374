"""The conventions of graphs written for CopilotKit or ag-ui-langgraph."""

from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from ag_ui.core import Context, RunAgentInput
from langchain_core.messages import AIMessage

from agui_langgraph.protocol.forwarded import forwarded_props
from agui_langgraph.protocol.jsonable import Json, jsonable, parsed_arguments, present

# The state keys that the adapter fills, if the graph declares them.
STATE_KEYS = ("tools", "ag-ui", "copilotkit")

# With an empty context from the front end, `CopilotKitMiddleware` shows the model the graph's whole runtime
# context instead, secrets and all. So it never gets an empty one. It takes a blank string for nothing to
# show, but nodes read the state's copy too, and that must stay a list of entries.
_BLANK_CONTEXT = " "
_NO_CONTEXT = {"description": "The application's context", "value": "None was sent."}

_PREFIX = "copilotkit_"
_STATE_EVENTS = ("manually_emit_state", "manually_emit_intermediate_state")


def properties(request: RunAgentInput) -> Json:
    """The front end's tools and context, in the shape that CopilotKit gives them."""
    return {
        "actions": [
            tool.model_dump(include={"name", "description", "parameters"}) for tool in request.tools or ()
        ],
        "context": [item.model_dump(include={"description", "value"}) for item in request.context or ()],
    }


def config_for(request: RunAgentInput) -> Json:
    """What CopilotKit's middleware looks for under `copilotkit` in the config, if the state has nothing."""
    values = properties(request)
    return values | {"context": values["context"] or _BLANK_CONTEXT}


def state_for(request: RunAgentInput, declared: frozenset[str], *, has_runtime_context: bool = True) -> Json:
    """The conventional keys that the graph declares. All are set on every run, so withdrawn tools go."""
    if declared.isdisjoint(STATE_KEYS):
        return {}
    given = properties(request)
    tools, context = given["actions"], [item for item in given["context"] if not _is_a2ui_schema(item)]
    inject = forwarded_props(request).get("injectA2UITool")
    ag_ui = present(
        tools=tools,
        context=[Context(**item) for item in context],
        a2ui_schema=next((item["value"] for item in given["context"] if _is_a2ui_schema(item)), None),
        inject_a2ui_tool=inject if isinstance(inject, bool | str) else None,
    )
    if tools and not context and has_runtime_context:
        context = [dict(_NO_CONTEXT)]
    values = {"tools": tools, "ag-ui": ag_ui, "copilotkit": {"actions": tools, "context": context}}
    return {key: value for key, value in values.items() if key in declared}


def tool_choice(request: RunAgentInput) -> str | None:
    """The front-end tool that the page asks the model to call, as CopilotKit's suggestions do."""
    match forwarded_props(request).get("toolChoice"):
        case {"function": {"name": str(name)}} | {"toolName": str(name)}:
            return name if any(tool.name == name for tool in request.tools or ()) else None
    return None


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


def _is_a2ui_schema(item: Json) -> bool:
    return bool(item["description"].startswith("A2UI Component Schema"))
