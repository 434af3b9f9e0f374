"""Finds the messages in whatever a node, a tool or an entrypoint returns."""

from collections.abc import Iterator
from typing import Any
from uuid import uuid4

from langchain_core.messages import BaseMessage
from langgraph.types import Command, Overwrite

from agui_langgraph.convert.messages import as_messages, mark_of


def messages_in(value: Any, given: Any = None) -> list[BaseMessage]:
    """The messages in whatever a node, a tool or an entrypoint returns.

    Tuples and dicts have no id to be known by, so those that are only history are left out here.
    """
    items, minted = list(_items(value)), f"{uuid4()}:"
    if all(isinstance(item, BaseMessage) for item in items):
        return as_messages(items, minted)
    passed_along = {id(item) for item in _items(given) if not isinstance(item, BaseMessage)}
    messages = as_messages([item for item in items if id(item) not in passed_along], minted)
    asked = max((n for n, m in enumerate(messages) if m.type == "human" and mark_of(m)), default=0)
    return [m for n, m in enumerate(messages) if n >= asked or not str(m.id).startswith(minted)]


def _items(value: Any) -> Iterator[Any]:
    if isinstance(value, BaseMessage):
        yield value
    elif isinstance(value, Command):
        yield from _items(dict(value.update) if isinstance(value.update, list | tuple) else value.update)
    elif isinstance(value, list | tuple):
        for item in value:
            if isinstance(item, BaseMessage | Command) or (isinstance(item, dict) and "messages" in item):
                yield from _items(item)
    else:
        found = value.get("messages") if isinstance(value, dict) else getattr(value, "messages", None)
        found = found.value if isinstance(found, Overwrite) else found
        yield from found if isinstance(found, list) else [found] if found else []
