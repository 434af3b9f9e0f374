"""Which chunks each event becomes. Live runs and stored threads both go through here, so they look alike."""

from agui_langgraph.dialects.ai_sdk import data, text, tools
from agui_langgraph.dialects.ai_sdk.message import Message
from agui_langgraph.dialects.append_only import finish_reason
from agui_langgraph.dialects.events import AppendOnlyEvent
from agui_langgraph.protocol.jsonable import Json, present


def draw(message: Message, event: AppendOnlyEvent) -> None:
    match event["type"]:
        case "TEXT_MESSAGE_CONTENT":
            text.delta(message, "text", event["messageId"], event["delta"])
        case "REASONING_MESSAGE_CONTENT":
            text.delta(message, "reasoning", event["messageId"], event["delta"])
        case "TOOL_CALL_ARGS":
            tools.arguments(message, event["toolCallId"], event["delta"])
        case "ACTIVITY_DELTA":
            data.component_patch(message, event)
        case "TEXT_MESSAGE_START" | "REASONING_MESSAGE_START":
            text.start(message, event["messageId"])
        case "TEXT_MESSAGE_END":
            text.end(message, "text", event["messageId"], event.get("metadata", {}))
        case "REASONING_MESSAGE_END":
            text.end(message, "reasoning", event["messageId"], event.get("metadata", {}))
        case "REASONING_ENCRYPTED_VALUE":
            signature = {"messageId": event["entityId"], "value": event["encryptedValue"]}
            message.send("data-signature", event["entityId"], data=signature)
        case "TOOL_CALL_START":
            tools.start(message, event["toolCallId"], event["toolCallName"], event["parentMessageId"])
        case "TOOL_CALL_END":
            tools.end(message, event["toolCallId"])
        case "TOOL_CALL_RESULT":
            tools.result(message, event["toolCallId"], event["content"], event.get("metadata", {}))
        case "ACTIVITY_SNAPSHOT":
            data.activity(message, event)
        case "STATE_SNAPSHOT":
            data.state(message, event["snapshot"])
        case "STATE_DELTA":
            data.state_patch(message, event["delta"])
        case "CUSTOM":
            data.custom(message, event)
        case "UNMOUNTED":
            data.unmounted(message, event)
        case "ROLLED_BACK":
            text.rolled_back(message, event)
        case "TEXT_REPLACED":
            text.replaced(message, event)
        case "ARGUMENTS_REPLACED":
            call_id, edited = event["toolCallId"], event["edited"] or None
            fields = {"toolCallId": call_id, "args": event["arguments"], "edited": edited}
            text.notify(
                message, "data-replace", event, is_done=tools.replace_input(message, call_id), **fields
            )
        case "RESULT_REPLACED":
            call_id, content = event["toolCallId"], event["content"]
            is_done = call_id in message.calls
            text.notify(message, "data-replace", event, is_done=is_done, toolCallId=call_id, result=content)
            tools.result(message, call_id, content, event["metadata"])
        case "USER_ANSWERED":
            answer = {"messageId": event["messageId"], "text": event["text"]}
            message.send("data-user-message", event["messageId"], id=event["messageId"], data=answer)
        case "FILES_LEFT_OUT":
            files = {"messageId": event["messageId"], "files": event["files"]}
            message.send("data-left-out", id=event["messageId"], data=files)


def closing_metadata(reply: list[Json], interrupts: list[Json]) -> Json:
    """The assistant message's metadata that is known once a run has ended."""
    return present(
        interruptIds=[interrupt["id"] for interrupt in interrupts],
        finishReason=finish_reason(reply),
        innerIds=inner_ids(reply) or None,
    )


def inner_ids(reply: list[Json]) -> list[str]:
    """Without a checkpointer, this list is what keeps those messages from the model on the next turn."""
    return [message["id"] for message in reply if message.get("metadata", {}).get("inner")]
