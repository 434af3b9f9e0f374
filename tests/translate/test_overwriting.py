"""A node that stores its model's reply under the id of an earlier one, to take that one's place."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.prebuilt import ToolNode
from langgraph.types import interrupt

from agui_langgraph import create_app
from agui_langgraph.testing import ScriptedModel, call
from tests.graphs import add, chain, contents, parallel, speaker

# The reply is the graph's own object, so its id may change before or after its call's last event is read.
HOW = ["in place", "in a copy", "without streaming"]


def reviser(replies, how):
    model = ScriptedModel(replies, disable_streaming=how == "without streaming")

    async def revise(state):
        reply, taken = await model.ainvoke("Check it"), state["messages"][-1].id
        if how == "in a copy":
            reply = reply.model_copy()
        reply.id = taken
        return {"messages": [reply]}

    return revise


def cards(turn):
    return [each["id"] for message in turn.messages for each in message.get("toolCalls", ())]


@pytest.mark.parametrize("is_nested", [False, True])
@pytest.mark.parametrize("how", HOW)
async def test_a_checked_call_takes_the_place_of_its_draft(serve, connect, checkpointer, how, is_nested):
    model = ScriptedModel([call("add", {"a": 1, "b": 1}, id="draft"), "Three", "Bye"])
    checked = [call("add", {"a": 1, "b": 2}, id="checked")]

    async def work(state):
        if state["messages"][-1].text == "Thanks":
            return await speaker(model)(state)
        return await steps.ainvoke(state)

    async def run_tools(state):
        return await ToolNode([add]).ainvoke(state)

    async def conclude(state):
        return await speaker(model)(state)

    steps = chain(speaker(model), reviser(checked, how), run_tools, conclude)
    graph = parallel(work=work) if is_nested else steps
    client = await connect(await serve(create_app(graph.copy({"checkpointer": checkpointer}))))
    turn = await client.run("Add")
    assert turn.transcript == [("user", "Add"), ("assistant", ""), ("tool", "3"), ("assistant", "Three")]
    assert cards(turn) == ["checked"]
    if is_nested:
        await client.run("Thanks")
        assert [text for _, text in contents(model.seen[-1])] == ["Add", "", "3", "Three", "Thanks"]


@pytest.mark.parametrize("how", HOW)
async def test_a_rewritten_answer_is_shown_and_remembered_once(serve, connect, checkpointer, how):
    model = ScriptedModel(["Rough", "Crude"])
    graph = chain(speaker(model), reviser(["Smooth", "Fine"], how), checkpointer=checkpointer)
    client = await connect(await serve(create_app(graph)))
    await client.run("One")
    turn = await client.run("Two")
    assert [text for _, text in turn.transcript] == ["One", "Smooth", "Two", "Fine"]
    assert [text for _, text in contents(model.seen[-1])] == ["One", "Smooth", "Two"]


@pytest.mark.parametrize("how", HOW)
async def test_also_after_a_pause(serve, connect, how):
    def review(state):
        interrupt("Any notes?")

    graph = chain(speaker(ScriptedModel(["Rough"])), review, reviser(["Smooth"], how))
    url = await serve(create_app(graph, checkpointer=InMemorySaver()))
    client = await connect(url)
    [asked] = (await client.run("One")).outcome["interrupts"]
    turn = await client.run(resume=[{"interruptId": asked["id"], "status": "resolved", "payload": True}])
    reloaded = await (await connect(url, thread_id=client.thread_id)).run()
    for each in (turn, reloaded):
        assert [text for role, text in each.transcript if role == "assistant"] == ["Smooth"]


async def test_a_nested_graph_whose_version_is_dropped_leaves_the_answer_alone(run, checkpointer):
    editor = chain(reviser(["Smooth"], "in a copy"))

    async def consult(state):
        await editor.ainvoke(state)

    turn = await run(chain(speaker(ScriptedModel(["Rough"])), consult, checkpointer=checkpointer))
    assert ("assistant", "Rough") in turn.transcript
