"""Finds the messages in whatever a node, a tool or an entrypoint returns."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import is_dataclass
from typing import Any
from uuid import uuid4

from langchain_core.messages import BaseMessage
from langgraph.types import Command, Overwrite
from pydantic import BaseModel

from agui_langgraph.convert.messages import BY_POSITION, as_messages, is_ready_message

# The key of a bare message, or a list of them, which is not a state update.
_BARE = ""
_PLACEHOLDER = "unidentified-"


def messages_in(value: Any, given: Any = None, keys: Collection[str] = ("messages",)) -> list[BaseMessage]:
    """The messages under these state keys. `given` is the input of whatever returned them.

    Tuples and dicts have no id to be known by, so those that only repeat the input are left out here.
    """
    items = _items(value, keys)
    if all(map(is_ready_message, items)):
        return items
    before = _items(given, keys)
    passed_along = set(map(id, before))
    messages = _with_ids([i for i in items if isinstance(i, BaseMessage) or id(i) not in passed_along])
    if any(map(lacks_id, messages)) and any(message.type == "human" for message in messages):
        return _without_history(messages, _with_ids(before))
    return messages


def lacks_id(message: BaseMessage) -> bool:
    """Whether `messages_in` made its id up, so that it will have another in the graph's state."""
    return str(message.id).startswith(_PLACEHOLDER)


def is_numbered(message: BaseMessage) -> bool:
    """Whether it is a stored tuple or dict, whose id only gives its position in the list."""
    return str(message.id).startswith(BY_POSITION)


def added_since(messages: list[BaseMessage], before: Mapping[str | None, object]) -> list[BaseMessage]:
    """The stored messages that a run added. `before` has the content of each that it started with, by id.

    A graph that rebuilds or trims a list of dicts moves them, so a position does not tell old from new.
    """
    added = [message for message in messages if message.id not in before or is_numbered(message)]
    if not any(map(is_numbered, added)):
        return added
    asked = list(before.values())[-1] if before else None
    cut = max((n for n, m in enumerate(messages) if m.type == "human" and m.content == asked), default=-1)
    new = {m.id for m in messages[cut + 1 :] if before.get(m.id) != m.content}
    return [message for message in added if message.id in new or not is_numbered(message)]


def other_messages_in(value: Any, keys: Collection[str]) -> list[BaseMessage]:
    """The messages under any other state keys, such as `researcher_messages`."""
    found: list[Any] = []
    for key, written in writes_in(value):
        if key not in keys and key != _BARE:
            # Hand-written reducers take forms such as {"type": "override", "value": [...]}.
            for part in (written, *(written.values() if isinstance(written, dict) else ())):
                items = part if isinstance(part, list) else [part]
                # One look tells a list of messages from a long list of anything else.
                if items and _is_message(items[-1]):
                    found += filter(_is_message, _since_last_prompt(items))
    return _with_ids(found)


def all_messages_in(value: Any, given: Any = None, chat_keys: Collection[str] = ()) -> list[BaseMessage]:
    keys = (*chat_keys, "messages")
    return [*messages_in(value, given, keys), *other_messages_in(value, keys)]


def writes_in(value: Any) -> Iterator[tuple[str, Any]]:
    """Each state key that a result writes, with its value."""
    if isinstance(value, BaseMessage):
        yield _BARE, value
    elif isinstance(value, Command):
        yield from writes_in(dict(value.update) if isinstance(value.update, list | tuple) else value.update)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from () if isinstance(item, list | tuple) else writes_in(item)
    elif isinstance(value, dict | BaseModel) or is_dataclass(value):
        for key, written in value.items() if isinstance(value, dict) else _fields(value):
            yield key, written.value if isinstance(written, Overwrite) else written


def _fields(state: Any) -> Iterator[tuple[str, Any]]:
    names = type(state).model_fields if isinstance(state, BaseModel) else state.__dataclass_fields__
    return ((name, getattr(state, name, None)) for name in names)


def _items(value: Any, keys: Collection[str]) -> list[Any]:
    items: list[Any] = []
    for key, written in writes_in(value):
        if written and (key in keys or (key == _BARE and isinstance(written, BaseMessage))):
            items += written if isinstance(written, list) else [written]
    return items


def _with_ids(items: list[Any]) -> list[BaseMessage]:
    return as_messages(items, f"{_PLACEHOLDER}{uuid4()}:") if items else []


def _is_message(item: Any) -> bool:
    if not (isinstance(item, dict) and "content" in item):
        return isinstance(item, BaseMessage)
    # A result may say so in either of LangChain's ways. Without a call's id, it is only an entry in a log.
    return "tool_call_id" in item if item.get("role", item.get("type")) == "tool" else "role" in item


def _since_last_prompt(items: list[Any]) -> list[Any]:
    """Converting a dict is slow, and those before the last one from a user are history."""
    is_prompt = [isinstance(item, dict) and item.get("role") == "user" for item in reversed(items)]
    return items[len(items) - is_prompt.index(True) :] if True in is_prompt else items


def _without_history(messages: list[BaseMessage], before: list[BaseMessage]) -> list[BaseMessage]:
    """A result that has the user's last message in it has the whole conversation, perhaps rebuilt."""
    last = last_human_position(before, None)
    cut = last_human_position(messages, before[last].text if last is not None else None)
    if cut is None or (last is None and lacks_id(messages[cut])):
        return messages
    earlier = Counter((m.type, str(m.text)) for m in (before[last:] if last is not None else ()))
    kept = [message for message in messages[:cut] if not lacks_id(message)]
    for message in messages[cut:]:
        earlier[message.type, str(message.text)] -= 1
        if not lacks_id(message) or earlier[message.type, str(message.text)] < 0:
            kept.append(message)
    return kept


def last_human_position(messages: list[BaseMessage], text: str | None) -> int | None:
    """With `text`, only a message that says just that counts."""
    matches = (n for n, m in enumerate(messages) if m.type == "human" and text in (None, m.text))
    return max(matches, default=None)
