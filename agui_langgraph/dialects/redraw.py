"""Whole messages, turned back into the events that would have drawn them."""

from collections.abc import Container, Iterator

from agui_langgraph.dialects.events import AboutMessage, AppendOnlyEvent, MarkedInner, RolledBack
from agui_langgraph.protocol.content import text_of
from agui_langgraph.protocol.jsonable import Json, parsed_arguments
from agui_langgraph.protocol.transcript import ANSWER, REMOVED, begins_turn


def about(message: Json) -> AboutMessage:
    return {"messageId": message["id"], "metadata": message.get("metadata", {})}


def rolled_back(message: Json, reason: str | None, *, soft: bool) -> RolledBack:
    return {"type": "ROLLED_BACK", "soft": soft, "reason": reason, **about(message)}


def marked_inner(message: Json) -> MarkedInner:
    return {"type": "MARKED_INNER", "inner": bool(message.get("metadata", {}).get("inner")), **about(message)}


def events_of(message: Json, still_open: Container[str] = ()) -> Iterator[AppendOnlyEvent]:
    """The messages and calls whose ids are `still_open` get no end event."""
    role, content, metadata = message["role"], message.get("content", ""), message.get("metadata", {})
    if role == "tool":
        yield {
            "type": "TOOL_CALL_RESULT",
            "messageId": message["id"],
            "toolCallId": message["toolCallId"],
            "content": content,
            "metadata": metadata,
        }
    elif role == "activity" and (kind := message["activityType"]) not in (REMOVED, ANSWER):
        yield {
            "type": "ACTIVITY_SNAPSHOT",
            "messageId": message["id"],
            "activityType": kind,
            "content": content,
            "metadata": metadata,
        }
    elif role == "user" and not begins_turn(message) and message["id"] not in still_open:
        yield {"type": "USER_ANSWERED", "text": text_of(content), **about(message)}
    elif role == "user" and (files := metadata.get("leftOut")):
        yield {"type": "FILES_LEFT_OUT", "files": files, **about(message)}
    elif role in ("assistant", "reasoning"):
        yield from _model_output(message, still_open)


def changes(old: Json, new: Json, *, is_in_reply: bool) -> Iterator[AppendOnlyEvent]:
    """What turns one version of a message into another. Components change by events of their own."""
    if "activity" in (old["role"], new["role"]):
        return
    if text_of(old.get("content")) != (text := text_of(new.get("content"))):
        if new["role"] == "tool":
            call_id, content = new["toolCallId"], new["content"]
            yield {"type": "RESULT_REPLACED", "toolCallId": call_id, "content": content, **about(new)}
        else:
            role = new["role"]
            yield {
                "type": "TEXT_REPLACED",
                "role": role,
                "text": text,
                "isInReply": is_in_reply,
                **about(new),
            }
    had = {call["id"]: call["function"]["arguments"] for call in old.get("toolCalls", ())}
    for call in new.get("toolCalls", ()):
        arguments = call["function"]["arguments"]
        if call["id"] not in had:
            yield from _call(new, call, ())
        elif arguments != had[call["id"]] and parsed_arguments(arguments) != parsed_arguments(
            had[call["id"]]
        ):
            yield {
                "type": "ARGUMENTS_REPLACED",
                "toolCallId": call["id"],
                "arguments": arguments,
                "edited": bool(call.get("metadata", {}).get("edited")),
                **about(new),
            }
    was, now = old.get("metadata", {}), new.get("metadata", {})
    if bool(now.get("inner")) != bool(was.get("inner")):
        yield marked_inner(new)
    if now.get("leftOut") and now["leftOut"] != was.get("leftOut"):
        yield {"type": "FILES_LEFT_OUT", "files": now["leftOut"], **about(new)}


def _model_output(message: Json, still_open: Container[str]) -> Iterator[AppendOnlyEvent]:
    message_id, metadata = message["id"], message.get("metadata", {})
    is_text = message["role"] == "assistant"
    yield {
        "type": "TEXT_MESSAGE_START" if is_text else "REASONING_MESSAGE_START",
        "messageId": message_id,
        "role": message["role"],
        "metadata": metadata,
    }
    if content := text_of(message.get("content")):
        yield {
            "type": "TEXT_MESSAGE_CONTENT" if is_text else "REASONING_MESSAGE_CONTENT",
            "messageId": message_id,
            "delta": content,
        }
    for call in message.get("toolCalls", ()):
        yield from _call(message, call, still_open)
    if message_id not in still_open:
        yield {
            "type": "TEXT_MESSAGE_END" if is_text else "REASONING_MESSAGE_END",
            "messageId": message_id,
            "metadata": metadata,
        }
    if sealed := message.get("encryptedValue"):
        yield {
            "type": "REASONING_ENCRYPTED_VALUE",
            "subtype": "message",
            "entityId": message_id,
            "encryptedValue": sealed,
        }
    if metadata.get("status") == "superseded":
        yield rolled_back(message, metadata.get("reason"), soft=True)
    if metadata.get("inner"):
        yield marked_inner(message)


def _call(message: Json, call: Json, still_open: Container[str]) -> Iterator[AppendOnlyEvent]:
    yield {
        "type": "TOOL_CALL_START",
        "toolCallId": call["id"],
        "toolCallName": call["function"]["name"],
        "parentMessageId": message["id"],
        "metadata": call.get("metadata") or message.get("metadata", {}),
    }
    if arguments := call["function"]["arguments"]:
        yield {"type": "TOOL_CALL_ARGS", "toolCallId": call["id"], "delta": arguments}
    if call["id"] not in still_open:
        yield {"type": "TOOL_CALL_END", "toolCallId": call["id"]}
