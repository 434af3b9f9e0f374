"""Text and reasoning parts, and what becomes of them afterwards."""

from agui_langgraph.dialects.ai_sdk import tools
from agui_langgraph.dialects.ai_sdk.message import Message, attribution
from agui_langgraph.protocol.jsonable import Json, present


def start(message: Message, event: Json) -> None:
    """The part waits for its first delta, since a message may have only tool calls."""
    message_id = event["messageId"]
    message.begin_step(message_id.removesuffix(":reasoning"))
    message.speaking[message_id] = event["metadata"]


def delta(kind: str, message: Message, event: Json) -> None:
    message_id = event["messageId"]
    if message_id not in message.started:
        message.started[message_id] = kind
        origin = attribution(message_id, message.speaking[message_id])
        message.send(f"{kind}-start", id=message_id, providerMetadata=origin)
    message.send(f"{kind}-delta", id=message_id, delta=event["delta"])


def end(message: Message, event: Json) -> None:
    message_id = event["messageId"]
    metadata = message.speaking.pop(message_id) | event.get("metadata", {})
    if message_id in message.started:
        kind = message.started.pop(message_id)
        origin = attribution(message_id, metadata) if "status" in metadata else None
        message.send(f"{kind}-end", **present(id=message_id, providerMetadata=origin))


def cut_short(message: Message) -> None:
    """A run whose worker was lost has closed nothing."""
    for message_id in list(message.speaking):
        end(message, {"messageId": message_id, "metadata": {"status": "incomplete"}})


def rolled_back(message: Message, event: Json) -> None:
    """No chunk of version 6 takes a part back, so the app is told which to hide."""
    _notify("data-rollback", message, event)
    if not event["value"]["soft"]:
        tools.withdraw(message, event["messageId"])


def replaced(message: Message, event: Json) -> None:
    _notify("data-replace", message, event)
    value, message_id = event["value"], event["messageId"]
    if value.get("toolCallId") in message.calls and "result" in value:
        tools.result(message, {**event, "toolCallId": value["toolCallId"], "content": value["result"]})
    elif event["isInReply"] and value.get("text"):
        kind = "reasoning" if message_id.endswith(":reasoning") else "text"
        message.speaking[message_id] = event["metadata"]
        delta(kind, message, {"messageId": message_id, "delta": value["text"]})
        end(message, event)


def _notify(kind: str, message: Message, event: Json) -> None:
    about = present(messageId=event["messageId"], agentId=event["metadata"].get("agentId"))
    message.send(kind, data=about | event["value"])
