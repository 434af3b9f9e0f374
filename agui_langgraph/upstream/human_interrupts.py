"""LangGraph's `HumanInterrupt` and `HumanResponse`, which graphs written for its Agent Inbox use.

They say what `HumanInTheLoopMiddleware` says, in older words. Here they are put in the middleware's.
"""

from typing import Any

from agui_langgraph.protocol.jsonable import Json

# For each of the middleware's decisions: the flag that allows it, and the type of the response.
_WORDS = {
    "approve": ("allow_accept", "accept"),
    "edit": ("allow_edit", "edit"),
    "reject": ("allow_ignore", "ignore"),
    "respond": ("allow_respond", "response"),
}


def requests_in(value: Any) -> list[Json]:
    """An interrupt's value is one request or a list of them. Either way, it is answered with a list."""
    requests = value if isinstance(value, list) else [value]
    return requests if all(map(_is_request, requests)) else []


def action_of(request: Json) -> Json:
    asked = request["action_request"]
    action = {"name": asked["action"], "args": asked["args"]}
    description = request.get("description")
    return action | {"description": description.strip()} if isinstance(description, str) else action


def decisions_of(request: Json) -> list[str]:
    return [decision for decision, (flag, _) in _WORDS.items() if request["config"].get(flag)]


def to_response(decision: Json, action: Json) -> Json:
    kind = decision["type"]
    args: Json | str | None
    if kind in ("approve", "edit"):
        chosen = decision["edited_action"] if kind == "edit" else action
        args = {"action": chosen["name"], "args": chosen["args"]}
    else:
        args = decision["message"] if kind == "respond" else None
    return {"type": _WORDS[kind][1], "args": args}


def from_response(payload: Any, action: Json) -> Any:
    """A response, alone or in a list of one, as a decision. Anything else comes back as it is."""
    match payload[0] if isinstance(payload, list) and len(payload) == 1 else payload:
        case {"type": "accept"}:
            return {"type": "approve"}
        case {"type": "ignore"}:
            return {"type": "reject"}
        case {"type": "response", "args": message}:
            return {"type": "respond", "message": message}
        case {"type": "edit", "args": dict(edited)}:
            name = edited.get("action", action["name"])
            return {"type": "edit", "edited_action": {"name": name, "args": edited.get("args")}}
    return payload


def _is_request(value: Any) -> bool:
    match value:
        case {"action_request": {"action": str(), "args": dict()}, "config": dict()}:
            return bool(decisions_of(value))
    return False
