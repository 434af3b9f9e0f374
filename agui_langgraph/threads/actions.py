"""A user's answer to a button or a form."""

from dataclasses import dataclass
from typing import Any

from langchain_core.messages import HumanMessage

from agui_langgraph.errors import RequestError
from agui_langgraph.jsonable import encode
from agui_langgraph.threads.thread import Thread

_FIELD = "forwardedProps.action"


@dataclass(frozen=True)
class Action:
    id: str
    # As the browser sent it: check it like any other input.
    value: Any
    component_id: str

    def as_message(self) -> HumanMessage:
        """So that a model learns of it. The source keeps it out of the transcript."""
        text = f"The user used the interface: {encode({'action': self.id, 'value': self.value}).decode()}"
        return HumanMessage(text, additional_kwargs={"lc_source": "agui_action"})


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
