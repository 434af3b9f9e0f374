"""Graphs whose pace a test controls."""

import asyncio
import operator
from typing import Annotated

from langchain.agents import AgentState, create_agent
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, AIMessageChunk, ToolMessage
from langchain_core.outputs import ChatGenerationChunk
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from agui_langgraph import ui
from agui_langgraph.testing import ScriptedModel, call
from tests.graphs import chain, chat


class Puppet(ScriptedModel):
    """Says what the test tells it to, when it does."""

    cues: asyncio.Queue
    stopped: int = 0

    def __init__(self):
        super().__init__([], cues=asyncio.Queue())

    def say(self, *tokens):
        for token in tokens:
            self.cues.put_nowait(token)

    def end(self, *tokens):
        self.say(*tokens, None)

    def graph(self):
        return chat(self, checkpointer=InMemorySaver())

    async def _astream(self, messages, *args, **kwargs):
        self.seen.append(messages)
        try:
            while (token := await self.cues.get()) is not None:
                yield ChatGenerationChunk(message=AIMessageChunk(token))
        except asyncio.CancelledError:
            self.stopped += 1
            raise


class Firehose(ScriptedModel):
    """Counts its tokens, which come as fast as they are taken."""

    made: int = 0

    def __init__(self, tokens, size=4000):
        super().__init__([[f"{number:>{size}}" for number in range(tokens)]])

    @property
    def text(self):
        return "".join(self.script[0])

    def graph(self, sync=False):
        def speak(state):
            return {"messages": [self.invoke(state["messages"])]}

        async def aspeak(state):
            return {"messages": [await self.ainvoke(state["messages"])]}

        return chain(speak if sync else aspeak)

    async def paused(self, quiet=0.4):
        """Waits until it makes no more tokens. It counts short sleeps, so that one stall is not a pause."""
        quiet_sleeps = 0
        while quiet_sleeps < 10:
            before = self.made
            await asyncio.sleep(quiet / 10)
            quiet_sleeps = quiet_sleeps + 1 if 0 < before == self.made else 0
        return self.made

    def _play(self, messages, options):
        for step in super()._play(messages, options):
            self.made += 1
            yield step


def charting(rows, pause=None):
    """Mounts a table and fills it slowly, so that it has far more events than content."""

    async def draw(state):
        table = ui.mount("table", {"rows": []}, id="table")
        for row in range(rows):
            table.append("/rows", row)
            ui.progress("Drawing", done=row, total=rows)
            await asyncio.sleep(0)
        if pause:
            await pause.wait()

    return draw


class Notes(AgentState):
    notes: Annotated[list[str], operator.add]


def team(delay=0.001):
    """Reasoning, calls, parallel subagents, components, a rollback and shared `notes`."""

    @tool
    async def measure(what: str) -> str:
        """Measure something."""
        table = ui.mount("table", {"title": what, "rows": []})
        for row in ("één", "二", "🙂"):
            table.append("/rows", row)
            await asyncio.sleep(delay)
        ui.rollback(ui.mount("card", {"title": "A mistake"}))
        return f"{what} is fine"

    def agent(name, first, tools, **options):
        def reply(messages):
            return f"{name} is done, naïvely ✓" if messages[-1].type == "tool" else first()

        return create_agent(ScriptedModel(reply, delay=delay, record=False), tools, name=name, **options)

    @tool
    async def delegate(name: str, runtime: ToolRuntime) -> Command:
        """Ask a specialist."""
        specialist = agent(name, lambda: call("measure", {"what": f"{name}'s part"}, text="On it"), [measure])
        answer = (await specialist.ainvoke({"messages": ["Go"]}))["messages"][-1].text
        result = ToolMessage(answer, tool_call_id=runtime.tool_call_id)
        return Command(update={"notes": [name], "messages": [result]})

    def plan():
        content = [
            {"type": "reasoning", "reasoning": "Two parts"},
            {"type": "text", "text": "I will ask both"},
        ]
        calls = [call("delegate", {"name": name}).tool_calls[0] for name in ("left", "right")]
        return AIMessage(content, tool_calls=calls)

    return agent("lead", plan, [delegate], state_schema=Notes, checkpointer=InMemorySaver())
