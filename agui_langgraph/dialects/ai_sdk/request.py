"""The body that `useChat` posts, as a `RunAgentInput` that states its intent."""

from typing import Any

from ag_ui.core import ResumeEntry, RunAgentInput

from agui_langgraph.dialects.ai_sdk.unfold import Model, UIMessage, unfold
from agui_langgraph.dialects.base import Exchange
from agui_langgraph.dialects.fields import dismiss_interrupts, forward, has_answers, run_input, stated_intent
from agui_langgraph.protocol.content import text_of
from agui_langgraph.protocol.ids import ui_run_id
from agui_langgraph.protocol.jsonable import Json, present
from agui_langgraph.protocol.transcript import begins_turn


class _Body(Model):
    id: str
    trigger: str | None = None
    message_id: str | None = None


class _WholeChat(_Body):
    messages: list[UIMessage]


class _LastMessage(_Body):
    """What the AI SDK's guide sends to a server that keeps the chat."""

    message: UIMessage

    @property
    def messages(self) -> list[UIMessage]:
        return [self.message]


async def read_request(body: Any, exchange: Exchange) -> RunAgentInput:
    is_short = isinstance(body, dict) and "message" in body and "messages" not in body
    chat = _LastMessage.model_validate(body) if is_short else _WholeChat.model_validate(body)
    continued = _continued(chat.messages, chat.message_id)
    messages = [message for ui_message in chat.messages for message in unfold(ui_message)]
    request = run_input(body, chat.id, ui_run_id(continued.id if continued else None), messages)
    # The later of two answers wins. Those in the body's `resume` go last, as only they can edit arguments.
    request.resume = [*(_approvals(continued) if continued else ()), *(request.resume or ())]
    if stated_intent(request) is None and not has_answers(request):
        forward(request, **await _intent(chat, messages, exchange))
    dismiss_interrupts(request)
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


async def _intent(chat: _WholeChat | _LastMessage, messages: list[Json], exchange: Exchange) -> Json:
    """What `trigger` and `messageId` say. Where they say nothing, the transcript decides, as in AG-UI."""
    last = messages[-1] if messages else {"role": None}
    if chat.trigger is None or last["role"] == "tool":
        return {}
    if chat.trigger == "regenerate-message" and not messages:
        # Nothing comes before the reply, so the agent spoke first. Name it, since later turns may exist.
        stored = (await exchange.read_thread(chat.id))["messages"]
        if stored and not begins_turn(stored[0]):
            return {"intent": "regenerate", "messageId": stored[0]["id"]}
    if last["role"] != "user":
        return {"intent": "send"}  # `sendMessage()` with no message: speak first, or go on
    if chat.trigger == "regenerate-message" or chat.message_id == last["id"]:
        # `regenerate()` is also the SDK's way to retry, and a retry must not run finished tools again.
        thread = await exchange.read_thread(chat.id, limit=1)
        if thread.get("outcome", {}).get("type") == "error" and _is_last_turn(last, thread):
            return {"intent": "retry"}
        return {
            "intent": "regenerate" if chat.trigger == "regenerate-message" else "edit",
            "messageId": last["id"],
        }
    if isinstance(chat, _WholeChat) and _is_from_assistant_ui(chat.messages[-1]):
        return await _assistant_ui_intent(chat, exchange)
    return {"intent": "send"}


def _is_last_turn(sent: Json, thread: Json) -> bool:
    stored = [message for message in thread["messages"] if begins_turn(message)][-1:]
    return [(m["id"], text_of(m["content"])) for m in stored] == [(sent["id"], text_of(sent["content"]))]


def _is_from_assistant_ui(message: UIMessage) -> bool:
    return isinstance(message.metadata, dict) and "custom" in message.metadata


async def _assistant_ui_intent(chat: _WholeChat, exchange: Exchange) -> Json:
    """assistant-ui edits by cutting the chat and sending a new message, so its `trigger` says nothing.

    The planner recognises most edits by the turns that the transcript leaves out. An edit of the first
    message looks like a lone new message, so that one is looked for here.
    """
    if exchange.skipped_messages or any(message.role != "system" for message in chat.messages[:-1]):
        return {}
    thread = await exchange.read_thread(chat.id)
    first = next((message["id"] for message in thread["messages"] if begins_turn(message)), None)
    return {} if first in (None, chat.messages[-1].id) else {"intent": "edit", "messageId": first}
