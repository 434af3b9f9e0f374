"""Small models, tools and user actions for tests of several turns."""

import asyncio
import itertools
import operator
from contextlib import aclosing
from typing import Annotated

from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import MessagesState
from langgraph.types import interrupt

from agui_langgraph.testing import ScriptedModel, call
from tests.support import run_input

PAINT = [{"name": "paint", "description": "", "parameters": {"type": "object"}}]
PAINTED = {"id": "r", "role": "tool", "toolCallId": "paint", "content": "painted"}


class Lang(MessagesState):
    language: str


class Todos(MessagesState):
    todos: Annotated[list[str], operator.add]


@tool
async def quick() -> str:
    """Answer at once."""
    return "done"


@tool
async def slow() -> str:
    """Never answer."""
    await asyncio.Event().wait()


@tool
async def ask() -> str:
    """Ask the user."""
    return str(interrupt("Which?"))


def counting(word="reply"):
    numbers = itertools.count(1)
    return ScriptedModel(lambda _: f"{word} {next(numbers)}")


def calls(*names):
    """One reply that calls each tool, with its name for an id."""
    return AIMessage("", tool_calls=[call(name, id=name).tool_calls[0] for name in names])


def yes(turn, payload=True):
    return [
        {"interruptId": i["id"], "status": "resolved", "payload": payload} for i in turn.outcome["interrupts"]
    ]


def cancel_all(turn):
    return [{"interruptId": i["id"], "status": "cancelled"} for i in turn.outcome["interrupts"]]


def cut_to(site, text):
    """Cut the tab's transcript back to a message, as regenerating does."""
    messages = site.client.messages
    site.client.messages = messages[: [message.get("content") for message in messages].index(text) + 1]


async def stop_at_once(adapter, **fields):
    async with aclosing(adapter.stream(run_input(None, thread_id="t", **fields))) as events:
        await anext(events)


def texts_of(turn):
    return [text for _, text in turn.transcript]


def assert_no_snapshot(turn):
    assert not turn.of_type("MESSAGES_SNAPSHOT")


async def assert_history_matches(site, turn):
    def read(messages):
        return [(message["id"], message.get("content") or "") for message in messages]

    assert read((await site.thread())["messages"]) == read(turn.messages)
