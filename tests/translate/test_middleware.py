"""`FrontendMiddleware` in nested agents, and what else a front end sends for the model."""

from typing import Any, TypedDict

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

from agui_langgraph import create_app
from agui_langgraph.middleware import FrontendMiddleware
from agui_langgraph.served.frontend_tools import takes_frontend_tools
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.served.settings import Settings
from agui_langgraph.testing import ScriptedModel, call
from tests.graphs import add, chain, contents, parallel
from tests.ui.support import history

PAINT = [{"name": "paint", "description": "Paint.", "parameters": {"type": "object", "properties": {}}}]


def painter(model, **options):
    return create_agent(model, [add], middleware=[FrontendMiddleware()], name="painter", **options)


def in_a_tool(agent, checkpointer):
    @tool
    async def ask() -> str:
        """Ask."""
        return (await agent.ainvoke({"messages": ["go"]}))["messages"][-1].text

    boss = ScriptedModel(lambda seen: call("ask") if seen[-1].type == "human" else f"got {seen[-1].text}")
    return create_agent(boss, [ask], checkpointer=checkpointer)


def as_a_node(agent, checkpointer):
    def after(state):
        return {"messages": [AIMessage(f"got {state['messages'][-1].text}")]}

    return parallel(inner=agent).builder.add_node(after).add_edge("inner", "after").compile(checkpointer)


@pytest.mark.parametrize("nest", [in_a_tool, as_a_node])
async def test_a_nested_agent_gets_its_results(serve, connect, nest):
    made = [call("paint", id="a"), call("add", {"a": 1, "b": 1}), call("paint", id="b")]
    model = ScriptedModel([AIMessage("", tool_calls=[each.tool_calls[0] for each in made]), "painted"])
    client = await connect(await serve(create_app(nest(painter(model), InMemorySaver()))))
    asked = await client.run("Hi", tools=PAINT)
    assert asked.outcome == {"type": "success", "pendingToolCallIds": ["a", "b"]}

    client.messages += [
        {"id": f"r{key}", "role": "tool", "toolCallId": key, "content": key * 2} for key in "ab"
    ]
    turn = await client.run(tools=PAINT)
    assert sorted(contents(model.seen[1])[2:]) == [("tool", "2"), ("tool", "aa"), ("tool", "bb")]
    assert [text for _, text in turn.said] == ["painted", "got painted"]
    assert turn.outcome == {"type": "success"}
    results = [message["content"] for message in await history(client) if message["role"] == "tool"]
    assert (results.count("aa"), results.count("bb")) == (1, 1)


@pytest.mark.parametrize(("outer", "own"), [(None, None), (InMemorySaver(), False)])
async def test_an_agent_in_a_tool_that_cannot_wait_is_not_offered_them(serve, connect, outer, own):
    model = ScriptedModel(["unpainted"])
    client = await connect(await serve(create_app(in_a_tool(painter(model, checkpointer=own), outer))))
    await client.run("Hi", tools=PAINT)
    assert model.bound_tools == [["add"]]


@pytest.mark.parametrize(
    ("choice", "forced"),
    [
        ({"type": "function", "function": {"name": "paint"}}, "paint"),
        ({"type": "tool", "toolName": "paint"}, "paint"),
        ({"type": "function", "function": {"name": "add"}}, None),
        ("required", None),
    ],
)
async def test_tool_choice_forces_only_a_front_end_tool_and_only_once(serve, connect, choice, forced):
    choices = []

    @wrap_model_call
    async def spy(request, handler):
        choices.append(request.tool_choice)
        return await handler(request)

    model = ScriptedModel([call("paint", id="a"), "Done"])
    client = await connect(
        await serve(create_app(create_agent(model, [add], middleware=[FrontendMiddleware(), spy])))
    )
    await client.run("Hi", tools=PAINT, forwarded_props={"toolChoice": choice})
    client.messages.append({"id": "r", "role": "tool", "toolCallId": "a", "content": "blue"})
    await client.run(tools=PAINT, forwarded_props={"toolChoice": choice})
    assert choices == [forced, None]


async def test_the_a2ui_schema_has_a_key_of_its_own(serve, connect):
    seen = []

    def look(state):
        seen.append(state["ag-ui"])

    graph = chain(look, state=TypedDict("State", {"messages": list, "ag-ui": Any}))
    context = [{"description": "A2UI Component Schema — available components", "value": "{}"}]
    client = await connect(await serve(create_app(graph)))
    await client.run("Hi", context=context, forwarded_props={"injectA2UITool": "draw"})
    assert seen == [{"tools": [], "context": [], "a2ui_schema": "{}", "inject_a2ui_tool": "draw"}]


def test_the_middleware_is_found_by_what_it_is():
    class Renamed(FrontendMiddleware):
        pass

    def takes(graph):
        return takes_frontend_tools(ServedGraph(graph, Settings()))

    agent = create_agent(ScriptedModel([]), middleware=[Renamed()])
    assert takes(agent)
    assert takes(parallel(inner=agent))
    assert not takes(parallel(FrontendMiddleware=lambda state: None))
