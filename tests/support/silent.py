"""Graphs that go quiet in the middle of a tool, for stopping there."""

import asyncio
import time

from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Send

from agui_langgraph.testing import ScriptedModel, call
from tests.graphs import parallel


class SilentWork:
    """Work that waits for `release`, then has its side effect."""

    def __init__(self):
        self.release = asyncio.Event()
        self.started = self.cleaned_up = self.side_effects = 0
        self.cancelled_at = []

    async def __call__(self):
        self.started += 1
        try:
            await self.release.wait()
        except asyncio.CancelledError:
            self.cancelled_at.append(time.perf_counter())
            await asyncio.sleep(0.01)  # a second cancellation would cut this short
            self.cleaned_up += 1
            raise
        self.side_effects += 1


def one_tool(work, calls=1, checkpointer=None):
    @tool
    async def wait() -> str:
        """Do the work."""
        await work()
        return "done"

    def reply(messages):
        if messages[-1].type == "tool":
            return "Done"
        return AIMessage("", tool_calls=[call("wait").tool_calls[0] for _ in range(calls)])

    return create_agent(ScriptedModel(reply, record=False), [wait], checkpointer=checkpointer)


def parallel_tools(work):
    return one_tool(work, calls=3, checkpointer=InMemorySaver())


def parallel_subgraphs(work):
    return parallel(left=one_tool(work), right=parallel(inner=one_tool(work, calls=2)))


def fan_out(work):
    async def worker(state):
        await work()

    builder = StateGraph(MessagesState).add_node(worker)
    return builder.add_conditional_edges(START, lambda state: [Send("worker", state)] * 3).compile()


def agent_in_a_tool(work):
    inner = one_tool(work, calls=2)
    return one_tool(lambda: inner.ainvoke({"messages": ["Go"]}))


def functional(work):
    @task
    async def job():
        await work()

    @entrypoint()
    async def main(state):
        await asyncio.gather(job(), job())

    return main


# Each graph, with how many pieces of work it runs at once.
SILENT_GRAPHS = {
    one_tool: 1,
    parallel_tools: 3,
    parallel_subgraphs: 3,
    fan_out: 3,
    agent_in_a_tool: 2,
    functional: 2,
}
