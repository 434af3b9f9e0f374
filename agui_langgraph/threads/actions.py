"""Checks a request's action against the components that the thread offers."""

from typing import Any

from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.threads.thread import Thread
from agui_langgraph.ui.actions import Action

_FIELD = "forwardedProps.action"


def read_action(thread: Thread, forwarded: Any) -> Action | None:
    sent = forwarded.get("action") if isinstance(forwarded, dict) else None
    # Apps use forwardedProps for their own ends too.
    if not isinstance(sent, dict) or "id" not in sent:
        return None
    if not isinstance(sent["id"], str):
        raise RequestError(422, "invalid_request", f"{_FIELD}.id: must be a string.", field=f"{_FIELD}.id")
    for message in reversed(thread.transcript):
        live = message["role"] == "activity" and message.get("metadata", {}).get("status") == "done"
        if live and message["content"].get("action") == sent["id"]:
            return Action(sent["id"], sent.get("value"), message["id"])
    hint = "" if thread.served.checkpointer else " Actions need a graph compiled with a checkpointer."
    raise RequestError(
        422, "unknown_action", f"The thread offers no action {sent['id'][:80]!r}.{hint}", field=_FIELD
    )
