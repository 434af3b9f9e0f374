"""Graphs that several dialects are tried on."""

import asyncio

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import interrupt

from agui_langgraph.middleware import FrontendMiddleware
from agui_langgraph.testing import ScriptedModel, call
from tests.graphs import add, chain, parallel, speaker

LOCATE = {"name": "locate", "description": "Where the user is.", "parameters": {"type": "object"}}


@tool
def weather(city: str) -> dict:
    """Look up the weather."""
    return {"city": city, "degrees": 21}


def calls(*replies):
    return AIMessage("", tool_calls=[made for reply in replies for made in reply.tool_calls])


def thinking(reasoning, text, **block):
    return AIMessage([{"type": "reasoning", "reasoning": reasoning, **block}, {"type": "text", "text": text}])


def agent(model, *tools, checkpointer=None, middleware=()):
    middleware = [*middleware, FrontendMiddleware()]
    return create_agent(model, tools, name="helper", middleware=middleware, checkpointer=checkpointer)


def guarded(model, *, checkpointer=InMemorySaver, also=()):
    """An agent whose `delete` needs approval, and the paths it has deleted."""
    deleted = []

    @tool
    def delete(path: str) -> str:
        """Delete a file."""
        deleted.append(path)
        return f"Deleted {path}"

    approval = HumanInTheLoopMiddleware(dict.fromkeys(["delete", *also], True))
    return agent(
        model, delete, add, checkpointer=checkpointer and checkpointer(), middleware=[approval]
    ), deleted


def questioner():
    def ask(state):
        return {"messages": [AIMessage(f"Hello {interrupt({'message': 'Your name?'})}")]}

    return chain(ask, checkpointer=InMemorySaver())


def delegating(model, specialist, checkpointer=None):
    @tool
    async def research(topic: str) -> str:
        """Ask the specialist."""
        return (await specialist.ainvoke({"messages": [("user", topic)]}))["messages"][-1].text

    return agent(model, research, checkpointer=checkpointer)


def team():
    """Two agents that talk and call tools at once, at different speeds."""

    def member(name, delay, made):
        def script(messages):
            return f"{name} is done with it" if isinstance(messages[-1], ToolMessage) else made

        return create_agent(ScriptedModel(script, delay=delay), [add, weather], name=name)

    return parallel(
        quick=member("quick", 0.001, call("add", {"a": 1, "b": 2}, id="c1", text="Adding now")),
        slow=member(
            "slow", 0.004, call("weather", {"city": "Oslo"}, id="c2", text="Let me look that up for you")
        ),
    )


def redacting(model, checkpointer=None):
    def redact(state):
        last = state["messages"][-1]
        return {"messages": [AIMessage(last.text.replace("hunter2", "***"), id=last.id)]}

    return chain(speaker(model), redact, checkpointer=checkpointer)


class Pause:
    """A node that waits until it is let go."""

    def __init__(self):
        self.go = asyncio.Event()
        self.reached = self.cancelled = False

    async def wait(self, state):
        self.reached = True
        try:
            await self.go.wait()
        except asyncio.CancelledError:
            self.cancelled = True
            raise
