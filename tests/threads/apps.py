"""The kinds of graph that real apps have, with a model that calls the tools a message names."""

import asyncio
import itertools

from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    HumanInTheLoopMiddleware,
    SummarizationMiddleware,
)
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import ToolNode, ToolRuntime, tools_condition
from langgraph.types import Command, interrupt
from langgraph_supervisor import create_supervisor

from agui_langgraph.middleware import FrontendMiddleware
from agui_langgraph.testing import ScriptedModel
from tests.graphs import parallel

numbers = itertools.count()


@tool
async def quick() -> str:
    """Returns at once."""
    return f"quick {next(numbers)}"


@tool
async def slow() -> str:
    """Takes long enough to be stopped."""
    await asyncio.sleep(0.04)
    return f"slow {next(numbers)}"


@tool
async def ask() -> str:
    """Asks the user."""
    return f"told {interrupt('Which?')}"


@tool
async def pay() -> str:
    """Needs approval."""
    return f"paid {next(numbers)}"


@tool
async def boom() -> str:
    """Fails the run."""
    raise RuntimeError("SECRET")


TOOLS = [quick, slow, ask, pay, boom]
NAMES = [each.name for each in TOOLS]


def obedient(names, arguments=None):
    """Calls those of its tools that the last user message names, once, and then answers."""

    def reply(messages):
        start = max(n for n, m in enumerate(messages) if isinstance(m, HumanMessage))
        done = {c["name"] for m in messages[start:] for c in getattr(m, "tool_calls", ())}
        wanted = [name for name in messages[start].text.split() if name in names and name not in done]
        args = arguments(messages[start].text) if arguments else {}
        calls = [{"name": name, "args": args.get(name, {}), "id": f"c{next(numbers)}"} for name in wanted]
        return AIMessage(f"reply {next(numbers)} in five words", tool_calls=calls)

    return ScriptedModel(reply, delay=0.002)


class Toned(AgentState):
    tone: str


class Tone(AgentMiddleware):
    state_schema = Toned


def agent(*middleware):
    model = obedient([*NAMES, "paint"])
    middleware = [HumanInTheLoopMiddleware({"pay": True}), FrontendMiddleware(), Tone(), *middleware]
    return create_agent(model, TOOLS, middleware=middleware, system_prompt="SECRET", name="agent"), model


def summarising():
    summariser = ScriptedModel(lambda _: "SECRET summary")
    return agent(SummarizationMiddleware(summariser, trigger=("messages", 6), keep=("messages", 3)))


def nested():
    inner, model = agent()
    return parallel(Toned, inner=inner), model


def supervised():
    worker = create_agent(obedient(NAMES), TOOLS, name="worker")
    model = obedient(["transfer_to_worker"])
    return create_supervisor([worker], model=model, output_mode="last_message").compile(), model


def swarm():
    def handoff(target):
        @tool(f"to_{target}")
        def hand_over(runtime: ToolRuntime) -> Command:
            """Hands over."""
            result = ToolMessage(f"moved {next(numbers)}", tool_call_id=runtime.tool_call_id)
            update = {"messages": [*runtime.state["messages"], result]}
            return Command(goto=target, graph=Command.PARENT, update=update)

        return hand_over

    model = obedient(NAMES)
    builder = StateGraph(Toned).add_node("bob", create_agent(model, TOOLS, name="bob"))
    builder.add_node("alice", create_agent(obedient(["to_bob"]), [handoff("bob")]), destinations=("bob",))
    return builder.add_edge(START, "alice").compile(), model


def by_hand():
    model = obedient(NAMES)

    async def speak(state):
        reply = await model.ainvoke(state["messages"])
        return {"messages": [AIMessage(reply.text, tool_calls=reply.tool_calls)]}

    builder = StateGraph(Toned).add_node(speak).add_node(ToolNode(TOOLS))
    builder.add_edge(START, "speak").add_conditional_edges("speak", tools_condition)
    return builder.add_edge("tools", "speak").compile(), model


def deep():
    model = obedient(
        [*NAMES, "task"], lambda text: {"task": {"description": text, "subagent_type": "helper"}}
    )
    helper = {"name": "helper", "description": "Helps.", "system_prompt": "SECRET", "model": obedient(NAMES)}
    return create_deep_agent(
        model, TOOLS, subagents=[helper], middleware=[Tone()], interrupt_on={"pay": True}
    ), model


GRAPHS = {
    agent: ["paint"],
    summarising: ["paint"],
    nested: ["paint"],
    supervised: ["transfer_to_worker"] * 6,
    swarm: ["to_bob"] * 6,
    by_hand: [],
    deep: ["task"] * 3,
}
