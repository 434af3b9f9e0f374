"""What a request says, as plain values. What it means for a thread is decided in intent.py."""

from dataclasses import dataclass, field
from typing import Any

from ag_ui.core import ResumeEntry, RunAgentInput

from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.forwarded import forwarded_props
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.threads import state
from agui_langgraph.threads.actions import sent_action
from agui_langgraph.threads.bookmark import Bookmark
from agui_langgraph.threads.tree import Tree
from agui_langgraph.threads.turn import Turn
from agui_langgraph.upstream.assistant_ui import sent_by_assistant_ui

INTENTS = ("send", "edit", "regenerate", "retry")
# A dialect whose client cannot cancel interrupts one by one sends this id, to cancel any that are in the way.
_EVERY_INTERRUPT = "*"


@dataclass(frozen=True, kw_only=True)
class Sent:
    run_id: str = ""
    messages: list[Json] = field(default_factory=list)
    # Without `_agui`, which is `bookmark`.
    state: Json = field(default_factory=dict)
    bookmark: Bookmark | None = None
    intent: str | None = None
    # The user message to edit or regenerate.
    message_id: str | None = None
    resume: list[ResumeEntry] = field(default_factory=list)
    cancels_any: bool = False
    # Input that begins a turn without being a message on screen.
    action: Json | None = None
    unseen_message: str | None = None
    form_fields: Any = None

    @classmethod
    def read(cls, request: RunAgentInput, tree: Tree, *, has_form: bool = False) -> "Sent":
        forwarded = forwarded_props(request)
        messages = request.model_dump(by_alias=True, exclude_none=True, include={"messages"})["messages"]
        resume = [entry for entry in request.resume or () if entry.interrupt_id != _EVERY_INTERRUPT]
        intent, unseen = _intent(forwarded), forwarded.get("unseenMessage")
        return cls(
            run_id=request.run_id,
            messages=[message for message in messages if message["role"] != "activity"],
            state=state.sent_state(request.state),
            bookmark=Bookmark.read(tree, request.state),
            intent=intent,
            message_id=_message_id(forwarded) if intent else None,
            resume=resume,
            cancels_any=len(resume) < len(request.resume or ()),
            action=sent_action(forwarded),
            unseen_message=unseen if unseen and isinstance(unseen, str) else None,
            form_fields=(forwarded.get("input") or None) if has_form else None,
        )

    @property
    def seen(self) -> Turn | None:
        """The last turn that the client has seen, if it says."""
        return self.bookmark.turn if self.bookmark else None

    @property
    def is_from_assistant_ui(self) -> bool:
        asked = next((message for message in reversed(self.messages) if message["role"] == "user"), None)
        return asked is not None and sent_by_assistant_ui(self.run_id, asked["id"])

    @property
    def has_replies(self) -> bool:
        return any(message["role"] in ("assistant", "tool") for message in self.messages)

    @property
    def other_input(self) -> Any:
        return self.action or self.unseen_message or self.form_fields


def _intent(forwarded: Json) -> str | None:
    """Any other value is not ours: apps use forwardedProps for their own ends too."""
    given = forwarded.get("intent")
    intent = given.strip().lower() if isinstance(given, str) else None
    return intent if intent in INTENTS else None


def _message_id(forwarded: Json) -> str | None:
    message_id = forwarded.get("messageId")
    if message_id is not None and not isinstance(message_id, str):
        raise RequestError.bad_field("forwardedProps.messageId", "must be a string.")
    return message_id
