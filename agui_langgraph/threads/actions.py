"""Checks a request's action against the components that the thread offers."""

from typing import Any

from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.ui.actions import Action

_FIELD = "forwardedProps.action"


def sent_action(forwarded: Json) -> Json | None:
    sent: Any = forwarded.get("action")
    # Apps use forwardedProps for their own ends too.
    if not isinstance(sent, dict) or "id" not in sent:
        return None
    given = {"id": sent["id"], "componentId": sent.get("componentId") or ""}
    if bad := next((name for name, value in given.items() if not isinstance(value, str)), None):
        raise RequestError.bad_field(f"{_FIELD}.{bad}", "must be a string.")
    return {**given, "value": sent.get("value")}


def offered_action(sent: Json, shown: list[Json], *, has_checkpointer: bool) -> Action:
    """The action of the component that the client names, or else of the newest that offers it."""
    for message in reversed(shown):
        is_live = message["role"] == "activity" and message.get("metadata", {}).get("status") == "done"
        is_named = sent["componentId"] in ("", message["id"])
        if is_live and is_named and message["content"].get("action") == sent["id"]:
            return Action(sent["id"], sent["value"], message["id"])
    subject = f"Component {sent['componentId'][:80]!r}" if sent["componentId"] else "The thread"
    hint = "" if has_checkpointer else " Actions need a graph compiled with a checkpointer."
    raise RequestError(
        422, "unknown_action", f"{subject} offers no action {sent['id'][:80]!r}.{hint}", field=_FIELD
    )
