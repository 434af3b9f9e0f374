"""The body that `useChat` posts, as a `RunAgentInput`."""

from typing import Any

from ag_ui.core import ResumeEntry, RunAgentInput

from agui_langgraph.dialects.ai_sdk.ids import new_run_id
from agui_langgraph.dialects.ai_sdk.messages import Model, UIMessage, unfold
from agui_langgraph.dialects.base import ReadThread
from agui_langgraph.dialects.fields import run_input
from agui_langgraph.protocol.jsonable import present


class _Body(Model):
    id: str
    message_id: str | None = None


class _WholeChat(_Body):
    messages: list[UIMessage]


class _LastMessage(_Body):
    """What the AI SDK's guide sends to a server that keeps the chat."""

    message: UIMessage

    @property
    def messages(self) -> list[UIMessage]:
        return [self.message]


async def read(body: Any, read_thread: ReadThread) -> RunAgentInput:
    is_short = isinstance(body, dict) and "message" in body and "messages" not in body
    chat = _LastMessage.model_validate(body) if is_short else _WholeChat.model_validate(body)
    continued = _continued(chat.messages, chat.message_id)
    messages = [message for ui_message in chat.messages for message in unfold(ui_message)]
    request = run_input(body, chat.id, new_run_id(continued.id if continued else None), messages)
    # The body's own answers come last, and so count: only they can edit a call's arguments.
    request.resume = [*(_approvals(continued) if continued else ()), *(request.resume or ())]
    return request


def _continued(messages: list[UIMessage], message_id: str | None) -> UIMessage | None:
    """The assistant message that the client will add the response to."""
    if not messages or messages[-1].role != "assistant":
        return None
    return next((m for m in messages if m.id == message_id and m.role == "assistant"), messages[-1])


def _approvals(message: UIMessage) -> list[ResumeEntry]:
    return [
        ResumeEntry(
            interrupt_id=part.approval.id,
            status="resolved",
            payload=present(approved=part.approval.approved, reason=part.approval.reason),
        )
        for part in message.parts
        if part.state == "approval-responded" and part.approval
    ]
