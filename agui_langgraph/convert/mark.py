"""Our mark in a message's `response_metadata`. It is saved with the message, so it outlives a crash."""

from langchain_core.messages import BaseMessage

from agui_langgraph.protocol.jsonable import Json

MARK = "agui_langgraph"
MARK_VERSION = 1


def mark_of(message: BaseMessage) -> Json:
    mark: Json = message.response_metadata.get(MARK, {})
    return mark
