"""Single messages, between LangChain and AG-UI."""

from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    convert_to_messages,
)

from agui_langgraph.convert.content import to_blocks
from agui_langgraph.convert.signatures import unseal
from agui_langgraph.protocol.ids import model_call_id
from agui_langgraph.protocol.jsonable import Json, encode, jsonable, parsed_arguments, present

# Our mark in `response_metadata`. It is saved with the message, so it outlives a crash.
MARK = "agui_langgraph"
MARK_VERSION = 1
BY_POSITION = "stored-"
NO_RESULT = "The call was stopped before it returned a result."

_BY_REVIEWER = "hitl_interrupt_decision"


def mark_of(message: BaseMessage) -> Json:
    mark: Json = message.response_metadata.get(MARK, {})
    return mark


def as_messages(value: Any, id_prefix: str) -> list[BaseMessage]:
    """Whatever a graph keeps under `messages`, as messages. Items without an id get one by position."""
    messages = []
    for position, item in enumerate(value if isinstance(value, list) else [value]):
        if isinstance(item, BaseMessage) and item.id:
            messages.append(item)
            continue
        try:
            [message] = convert_to_messages([item])
        except (ValueError, TypeError, NotImplementedError):
            continue
        given = item.get("id") if isinstance(item, dict) else None
        messages.append(message.model_copy(update={"id": given or f"{id_prefix}{position}"}))
    return messages


def stored_messages(values: Json) -> list[BaseMessage]:
    return as_messages(values.get("messages") or [], BY_POSITION)


def calls_of(message: AIMessage) -> list[tuple[str, str, str]]:
    """The id, name and JSON arguments of each call, unparseable ones included."""
    calls = [
        (call["id"], call["name"], encode(jsonable(call["args"])).decode()) for call in message.tool_calls
    ]
    calls += [(call["id"], call["name"] or "", call["args"] or "{}") for call in message.invalid_tool_calls]
    return [(call_id or f"{message.id}:{n}", name, args) for n, (call_id, name, args) in enumerate(calls)]


def result_status(message: ToolMessage) -> str:
    if message.status != "error":
        return "success"
    if message.additional_kwargs.get("lc_source") == _BY_REVIEWER:
        return "rejected"
    return "cancelled" if message.content == NO_RESULT else "error"


def reasoning_of(message: BaseMessage) -> str:
    if isinstance(message.content, str) and not message.additional_kwargs:
        return ""
    return "".join(
        block.get("reasoning", "") for block in message.content_blocks if block["type"] == "reasoning"
    )


def from_client(message: Json, sealed: str | None = None) -> BaseMessage:
    """An AG-UI message as a LangChain one. Only the fields read here reach the graph."""
    role, content = message["role"], to_blocks(message.get("content") or "")
    if role == "user":
        return HumanMessage(content, id=message["id"], response_metadata={MARK: {"version": MARK_VERSION}})
    if role == "tool":
        error, status = message.get("error"), message.get("metadata", {}).get("status", "success")
        return ToolMessage(
            content or error or "",
            id=message["id"],
            tool_call_id=model_call_id(message["toolCallId"]),
            status="error" if error or status != "success" else "success",
            additional_kwargs={"lc_source": _BY_REVIEWER} if status == "rejected" else {},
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
    ]
    mark = present(version=MARK_VERSION, agentId=message.get("name"), fromClient=True)
    return unseal(
        sealed, AIMessage(content, id=message["id"], tool_calls=calls, response_metadata={MARK: mark})
    )
