"""What the model reads after a client has dropped its connection in mid-run."""

import asyncio

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import END, START, StateGraph

from agui_langgraph import create_app, ui
from agui_langgraph.testing import ScriptedModel
from tests.graphs import chain, contents, speaker
from tests.translate.support import translate
from tests.translate.test_staying import State, noting

route = noting("billing")
half_an_answer = speaker(ScriptedModel(lambda _: ["Half", 600.0]))


async def wait(state):
    ui.status("Waiting")
    await asyncio.Future()


@tool
async def search() -> str:
    """Never ends."""
    return await wait(None)


async def route_and_answer(state):
    await route(state)
    return await half_an_answer(state)


async def route_and_search(state):
    await route(state)
    await search.ainvoke({})


async def ask_a_helper(state):
    await chain(speaker(ScriptedModel(["Findings"]))).ainvoke(state)


def publish(state):
    return {"messages": [AIMessage(state["note"])]}


async def grade(state):
    await half_an_answer(state)
    return END


answer = speaker(ScriptedModel(lambda _: "Whole"))
# The nodes of the first turn, the edge after them, where the client leaves, and what the model is then owed.
CASES = {
    "a router's node, then half an answer": ([route, half_an_answer], None, "Half", ["Half"]),
    "a router's node, then slow work": ([route, wait], None, "CUSTOM", []),
    "a router and half an answer in one node": ([route_and_answer], None, "Half", ["Half"]),
    "a query and its search in one node": ([route_and_search], None, "CUSTOM", []),
    "a helper whose turn is not kept": ([ask_a_helper, wait], None, "CUSTOM", []),
    "a draft that a later node stores": ([noting("Draft"), publish, wait], None, "CUSTOM", ["Draft"]),
    "a grader on a conditional edge": ([answer], grade, "Half", ["Whole"]),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("is_nested", [False, True])
async def test_the_model_gets_no_working_text(serve, connect, checkpointer, case, is_nested):
    nodes, edge, leaves_at, owed = CASES[case]
    model, entry = ScriptedModel(["Second"]), nodes[0].__name__
    builder = StateGraph(State).add_sequence(nodes)
    if edge:
        builder.add_conditional_edges(nodes[-1].__name__, edge)
    if is_nested:
        builder = StateGraph(State).add_node(entry, builder.add_edge(START, entry).compile())
    builder.add_node("second", speaker(model))
    builder.add_conditional_edges(START, lambda state: entry if len(state["messages"]) == 1 else "second")
    client = await connect(await serve(create_app(builder.compile(checkpointer), on_busy="queue")))
    await client.run("One", abort_after=leaves_at)
    await client.run("Two")
    assert contents(model.seen[0]) == [("human", "One"), *(("ai", text) for text in owed), ("human", "Two")]


async def test_an_ordinary_answer_is_opened_once():
    run = await translate(chain(speaker(ScriptedModel(["Answer"]))))
    assert (len(run.of_type("TEXT_MESSAGE_START")), run.inner) == (1, [])
