"""The tool calls in a model's message, and the repair of odd ones.

Providers reject a conversation in which a call has no id, shares its id, or has no result. Models and
middleware make all three.
"""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from agui_langgraph.convert.text import whole_characters
from agui_langgraph.protocol.ids import call_key
from agui_langgraph.protocol.jsonable import Json, encode, jsonable, parsed_arguments
from agui_langgraph.upstream.blocks import CALL_BLOCKS, mend_provider_calls, unwrap_plain_text

_RENAMED = re.compile(r"call_agui[0-9a-f]{20}")


@dataclass(slots=True)
class Call:
    id: str
    name: str
    # JSON, unless the model wrote something else.
    arguments: str
    # Only a call that the provider ran has its result in the same message.
    result: ToolMessage | None = None


def calls_of(message: AIMessage) -> list[tuple[str, str, str]]:
    """The id, name and arguments of each call that the graph must answer, unparseable ones included."""
    if not (calls := _given_calls(message)):
        return []
    return [
        (call_id, call["name"] or "", _as_json(call["args"]))
        for call_id, call in zip(_distinct_ids(message, calls), calls, strict=True)
    ]


def hiding_keys(message: BaseMessage) -> list[str]:
    """What `Presentation.hidden` holds for a message that is hidden with all its calls."""
    calls = calls_of(message) if isinstance(message, AIMessage) else ()
    return [str(message.id), *(call_key(str(message.id), call_id) for call_id, _, _ in calls)]


def is_renamed(call_id: str) -> bool:
    """Whether we made this id, in place of an empty or repeated one."""
    return bool(_RENAMED.fullmatch(call_id))


def mend_reply(message: AIMessage) -> None:
    """Make a model's reply fit to store and to send back. In place, since the graph has the same object."""
    message.content = _with_whole_characters(message.content)
    message.additional_kwargs = _with_whole_characters(message.additional_kwargs)
    message.tool_calls = _with_whole_characters(message.tool_calls)
    mend_provider_calls(message)
    unwrap_plain_text(message)
    for field, value in _mended_fields(message).items():
        setattr(message, field, value)


def with_distinct_calls(messages: list[BaseMessage]) -> list[BaseMessage]:
    """The conversation with its odd calls mended, and their results to match. The same list if none is."""
    mended = messages
    # For each id that the last reply gave, the ids of its calls that still have no result.
    waiting: dict[str, list[str]] = {}
    for position, message in enumerate(messages):
        update: Json = {}
        if isinstance(message, AIMessage):
            update, waiting = _mended_fields(message), {}
            calls = _given_calls(message) if update else []
            for call, call_id in zip(calls, _distinct_ids(message, calls), strict=True):
                waiting.setdefault(call["id"] or "", []).append(call_id)
        elif isinstance(message, ToolMessage) and waiting.get(message.tool_call_id):
            update = {"tool_call_id": waiting[message.tool_call_id].pop(0)}
        if update:
            mended = list(messages) if mended is messages else mended
            mended[position] = message.model_copy(update=update)
    return mended


def in_call_order(messages: list[BaseMessage]) -> list[BaseMessage]:
    """The conversation with each reply's results in the order of its calls, as a tool node stores them.

    They are shown in the order that they finish, but many chat templates pair the two by position alone.
    """
    ordered: list[BaseMessage] = []
    for are_results, group in groupby(messages, lambda message: message.type == "tool"):
        following = list(group)
        if are_results and len(following) > 1 and ordered and isinstance(ordered[-1], AIMessage):
            following = _by_call(following, ordered[-1])
        ordered += following
    return ordered


def _by_call(results: list[Any], reply: AIMessage) -> list[BaseMessage]:
    positions = {call["id"]: position for position, call in enumerate(_given_calls(reply))}
    return sorted(results, key=lambda result: positions.get(result.tool_call_id, len(positions)))


def _given_calls(message: AIMessage) -> list[Any]:
    """The valid calls, then the unparseable ones, then those that are only a block of the content."""
    listed: list[Any] = [*message.tool_calls, *message.invalid_tool_calls]
    listed_ids = {call["id"] or "" for call in listed}
    for block, id_key, arguments_key in _call_blocks(message.content):
        if (block.get(id_key) or "") not in listed_ids:
            arguments = block.get(arguments_key) or block.get("partial_json") or {}
            arguments = parsed_arguments(arguments) if isinstance(arguments, str) else arguments
            arguments = arguments if isinstance(arguments, dict) else {}
            listed.append(
                {"type": "tool_call", "id": block.get(id_key), "name": block["name"], "args": arguments}
            )
    # With neither, it is a stray fragment. Bedrock leaves one for each tool that it runs itself.
    return [call for call in listed if call["id"] or call["name"]]


def _call_blocks(content: str | list[Any]) -> Iterator[tuple[Json, str, str]]:
    for block in () if isinstance(content, str) else content:
        if isinstance(block, dict) and block.get("type") in CALL_BLOCKS and block.get("name"):
            yield block, *CALL_BLOCKS[block["type"]]


def _distinct_ids(message: AIMessage, calls: list[Any]) -> list[str]:
    """A new id depends only on the message, so that each reading of it gives the same."""
    ids: dict[str, None] = {}
    for position, call in enumerate(calls):
        call_id = call["id"]
        if not call_id or call_id in ids:
            call_id = "call_agui" + hashlib.sha256(encode([message.id, position])).hexdigest()[:20]
        ids[call_id] = None
    return list(ids)


def _mended_fields(message: AIMessage) -> Json:
    """The fields of the message that must change, if any."""
    calls = _given_calls(message)
    ids = _distinct_ids(message, calls)
    if ids == [call["id"] for call in (*message.tool_calls, *message.invalid_tool_calls)]:
        return {}
    content = message.content
    if isinstance(content, list):
        content = [dict(block) if isinstance(block, dict) else block for block in content]
    new_ids: dict[str, list[str]] = {}
    for call, call_id in zip(calls, ids, strict=True):
        new_ids.setdefault(call["id"] or "", []).append(call_id)
    for block, id_key, _ in _call_blocks(content):
        if waiting := new_ids.get(block.get(id_key) or ""):
            block[id_key] = waiting.pop(0)
    renamed = [{**call, "id": call_id} for call, call_id in zip(calls, ids, strict=True)]
    return {
        "content": content,
        "tool_calls": [call for call in renamed if isinstance(call["args"], dict)],
        "invalid_tool_calls": [call for call in renamed if not isinstance(call["args"], dict)],
    }


def _as_json(arguments: Json | str | None) -> str:
    return encode(jsonable(arguments)).decode() if isinstance(arguments, dict) else arguments or "{}"


def _with_whole_characters(value: Any) -> Any:
    if type(value) is list:
        return [_with_whole_characters(item) for item in value]
    if type(value) is dict:
        return {key: _with_whole_characters(item) for key, item in value.items()}
    return whole_characters(value) if isinstance(value, str) else value
