"""Single messages, between LangChain and AG-UI."""

from collections.abc import Collection
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    ChatMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    convert_to_messages,
)

from agui_langgraph.convert.mark import MARK, MARK_VERSION
from agui_langgraph.convert.signatures import unseal
from agui_langgraph.convert.uploads import to_content
from agui_langgraph.protocol.ids import model_call_id
from agui_langgraph.protocol.jsonable import Json, parsed_arguments, present
from agui_langgraph.upstream import sources

BY_POSITION = "stored-"
NO_RESULT = "The call was stopped before it returned a result."
# A graph may read a call as a signal, such as `Done`, or carry it out by hand, and store no result.
NOT_ANSWERED = "The graph finished without a result for this call."
_CHAT_ROLES = ("assistant", "ai", "user", "human")


def as_messages(value: Any, id_prefix: str, start: int = 0) -> list[BaseMessage]:
    """Whatever a graph keeps under `messages`, as messages. Items without an id get one by position."""
    messages = []
    for position, item in enumerate(value if isinstance(value, list) else [value], start):
        if is_ready_message(item):
            messages.append(item)
            continue
        if isinstance(item, ChatMessage) and item.role in _CHAT_ROLES:
            item = {"role": item.role, "content": item.content, "id": item.id, "name": item.name}
        try:
            [message] = convert_to_messages([item])
        except (KeyError, ValueError, TypeError, NotImplementedError):
            continue
        given = item.get("id") if isinstance(item, dict) else message.id
        messages.append(message.model_copy(update={"id": given or f"{id_prefix}{position}"}))
    return messages


def is_ready_message(item: Any) -> bool:
    """Whether it has an id, and a class that says who spoke. A `ChatMessage` has a role instead."""
    return isinstance(item, BaseMessage) and bool(item.id) and item.type != "chat"


def result_status(message: ToolMessage) -> str:
    if message.status != "error":
        return "success"
    if sources.source_of(message) == sources.REVIEWER:
        return "rejected"
    return "cancelled" if message.content in (NO_RESULT, NOT_ANSWERED) else "error"


def ran_at_provider(call_or_result: Json) -> bool:
    """Whether the provider ran this tool itself. Its model must not be given it as a call of the graph's."""
    return call_or_result.get("metadata", {}).get("providerExecuted") is True


def from_client(
    message: Json, sealed: str | None = None, *, media_hosts: Collection[str] = ()
) -> BaseMessage:
    """An AG-UI message as a LangChain one. Only the fields read here reach the graph."""
    role, (content, files) = message["role"], to_content(message, media_hosts)
    mark = present(version=MARK_VERSION, files=files or None)
    if role == "user":
        return HumanMessage(content, id=message["id"], response_metadata={MARK: mark})
    if role == "tool":
        error, status = message.get("error"), message.get("metadata", {}).get("status", "success")
        return ToolMessage(
            content or error or "",
            id=message["id"],
            tool_call_id=model_call_id(message["toolCallId"]),
            status="error" if error or status != "success" else "success",
            additional_kwargs={sources.SOURCE_KEY: sources.REVIEWER} if status == "rejected" else {},
            response_metadata={} if isinstance(content, str) else {MARK: mark},
        )
    if role != "assistant":
        return SystemMessage(content, id=message["id"])
    calls = [
        {
            "id": model_call_id(call["id"]),
            "name": call["function"]["name"],
            "args": args if isinstance(args := parsed_arguments(call["function"]["arguments"]), dict) else {},
        }
        for call in message.get("toolCalls", ())
        if not ran_at_provider(call)
    ]
    mark |= present(agentId=message.get("name"), fromClient=True)
    return unseal(
        sealed, AIMessage(content, id=message["id"], tool_calls=calls, response_metadata={MARK: mark})
    )
