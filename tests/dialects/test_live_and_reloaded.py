"""For any mix of nodes, useChat shows live what it shows after a reload."""

import random

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import RetryPolicy, interrupt

from agui_langgraph import create_app, ui
from agui_langgraph.testing import ScriptedModel, call
from tests.dialects.graphs import agent, thinking, weather


def say(text):
    return ScriptedModel([text]).ainvoke("x")


async def answer(state, name):
    return {"messages": [await say(thinking(f"{name} thinks", f"{name} says this"))]}


async def consult(state, name):
    await say(f"{name} routes")


async def guard(state, name):
    await say(f"{name} is rude")
    return {"messages": [AIMessage(f"{name} is polite")]}


async def redact(state, name):
    return {"messages": [AIMessage(f"{name} ***", id=(await say(f"{name} secret")).id)]}


async def use_tool(state, name):
    model = ScriptedModel([call("weather", {"city": name}, text=f"{name} looks"), f"{name} found it"])
    return {"messages": (await agent(model, weather).ainvoke({"messages": []}))["messages"]}


async def draw(state, name):
    ui.mount("table", {"rows": []}).append("/rows", name)


async def withdraw_call(state, name):
    ui.rollback((await say(call("weather", {"city": name}, text=f"{name} errs"))).id)


async def ask(state, name):
    await say(f"{name} drafts")
    return {"messages": [AIMessage(f"{name} got {interrupt('Well?')}")]}


def flaky():
    model = ScriptedModel([["Half of ", ConnectionError()], "The second try"])

    async def retried(state, name):
        return {"messages": [await model.ainvoke("x")]}

    return retried


def random_graph(rng):
    builder, previous = StateGraph(MessagesState), [START]
    for step in range(rng.randint(2, 4)):
        names = [f"n{step}{lane}" for lane in range(rng.choice([1, 1, 2]))]
        for name in names:
            kinds = [answer, consult, guard, redact, use_tool, draw, withdraw_call, flaky()]
            kind = rng.choice([*kinds, ask] if len(names) == 1 else kinds)

            async def node(state, kind=kind, name=name):
                return await kind(state, name)

            builder.add_node(name, node, retry_policy=RetryPolicy(initial_interval=0, jitter=False))
            builder.add_edge(previous if len(previous) > 1 else previous[0], name)
        previous = names
    return builder.compile(checkpointer=InMemorySaver())


def seen(parts):
    """In no order, since parallel nodes have none."""
    shown = [
        part for part in parts if part["type"].startswith(("text", "reasoning", "tool-", "data-component"))
    ]
    return sorted(
        str([part.get(name) for name in ("type", "text", "state", "input", "output", "data")])
        for part in shown
    )


@pytest.mark.parametrize(("use_chat", "query"), [("ai-6", ""), ("ai-7", "?sdk=7")], indirect=["use_chat"])
@pytest.mark.parametrize("seed", range(8))
async def test_live_is_as_reloaded(serve, use_chat, query, seed):
    client = await use_chat(await serve(create_app(random_graph(random.Random(seed)))), query=query)
    await client.send("Go")
    while waiting := client.messages[-1]["metadata"]["interruptIds"]:
        await client.go_on(resume=[{"interruptId": waiting[0], "payload": "yes"}])
    needs_filter = not query or len(client.requests) > 1
    live = seen(client.shown_parts() if needs_filter else client.parts())
    await client.reload()
    assert live == seen(client.parts() if client.messages[1:] else [])
