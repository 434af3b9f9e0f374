"""Interrupts together with subgraphs, state edits and front-end tools."""

import operator
from typing import Annotated, TypedDict

import pytest
from copilotkit import CopilotKitMiddleware
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Send, interrupt

from agui_langgraph.middleware import FrontendMiddleware
from agui_langgraph.protocol.transcript import open_calls
from agui_langgraph.testing import ScriptedModel, call
from tests.graphs import chain, chat, contents, parallel
from tests.threads.moves import (
    PAINT,
    PAINTED,
    Lang,
    Todos,
    ask,
    assert_no_snapshot,
    calls,
    cancel_all,
    counting,
    quick,
    texts_of,
    yes,
)


@pytest.mark.parametrize("form", ["rewrap", "tuple", "dict"])
async def test_a_subgraphs_message_before_its_interrupt_appears_once(site, form):
    model = counting()

    async def draft(state):
        text = (await model.ainvoke("x")).text if form == "rewrap" else "reply 1"
        return {
            "messages": [
                {
                    "rewrap": AIMessage(text),
                    "tuple": ("ai", text),
                    "dict": {"role": "assistant", "content": text},
                }[form]
            ]
        }

    def review(state):
        interrupt("ok?")

    app = await site(parallel(inner=chain(draft, review)))
    turn = await app.run(resume=yes(await app.run("go")))
    assert [t for _, t in turn.transcript] == ["go", "reply 1"]


async def test_subgraph_interrupt_sibling_subgraph_finished(site):
    def review(state):
        interrupt("x")
        return {"messages": [AIMessage("reviewed")]}

    def canned(state):
        return {"messages": [("ai", "canned")]}

    app = await site(parallel(a=chat(counting()), b=review, c=canned))
    turn = await app.run("go")
    first = texts_of(turn)
    assert sorted(first) == ["canned", "go", "reply 1"]
    assert sorted(m["content"] for m in (await app.thread())["messages"]) == sorted(first)
    turn = await app.run(resume=yes(turn))
    assert texts_of(turn) == [*first, "reviewed"]


async def test_state_edit_with_an_answer_reaches_a_paused_subgraph(site):
    def review(state):
        interrupt("ok?")

    def answer(state):
        return {"messages": [AIMessage(f"in {state['language']}")]}

    app = await site(parallel(Lang, inner=chain(review, answer, state=Lang)), shared_state=["language"])
    app.client.state = {"language": "en"}
    turn = await app.run("go")
    app.client.state = {"language": "fr"}
    turn = await app.run(resume=yes(turn))
    assert (turn.transcript[-1][1], turn.state) == ("in fr", {"language": "fr"})


async def test_undo_between_two_interrupts(site):
    def first(state):
        interrupt("go on?")
        return {"language": "de"}

    def review(state):
        interrupt("ok?")
        return {"messages": [AIMessage(state["language"])]}

    app = await site(chain(first, review, state=Lang), shared_state=["language"])
    app.client.state = {"language": "en"}
    turn = await app.run(resume=yes(await app.run("one")))
    assert turn.state == {"language": "de"}
    app.client.state = {"language": "en"}
    assert texts_of(await app.run(resume=yes(turn)))[-1] == "en"


@pytest.mark.parametrize("nest", [False, True])
@pytest.mark.parametrize("hitl", [False, True])
async def test_a_frontend_result_with_an_answer_reaches_the_model(site, nest, hitl):
    model = ScriptedModel([calls("paint", "quick" if hitl else "ask"), "fine"])
    agent = create_agent(
        model, [ask, quick], middleware=[FrontendMiddleware(), HumanInTheLoopMiddleware({"quick": True})]
    )
    app = await site(parallel(inner=agent) if nest else agent)
    turn = await app.run("go", tools=PAINT)
    app.client.messages.append(PAINTED)
    turn = await app.run(resume=yes(turn), tools=PAINT)
    assert texts_of(turn)[-1] == "fine" or turn.outcome.get("pendingToolCallIds")


async def test_copilotkit_middleware_with_approval(site):
    model = ScriptedModel([calls("paint", "quick"), "reply", "painted it"])
    app = await site(
        create_agent(
            model, [quick], middleware=[HumanInTheLoopMiddleware({"quick": True}), CopilotKitMiddleware()]
        )
    )
    turn = await app.run("go", tools=PAINT)
    turn = await app.run(resume=yes(turn), tools=PAINT)
    assert turn.outcome.get("pendingToolCallIds") == ["paint"]
    app.client.messages.append(PAINTED)
    await app.run(tools=PAINT)
    assert ("tool", "painted") in contents(model.seen[-1])


async def test_moving_on_from_a_nested_approval_closes_its_call(site):
    model = ScriptedModel([calls("quick"), "fine"])
    app = await site(
        parallel(inner=create_agent(model, [quick], middleware=[HumanInTheLoopMiddleware({"quick": True})]))
    )
    turn = await app.run("go")
    turn = await app.run(
        "no", resume=[{"interruptId": i["id"], "status": "cancelled"} for i in turn.outcome["interrupts"]]
    )
    assert "tool" in [r for r, _ in turn.transcript]


async def test_nested_work_before_a_cancelled_interrupt_is_remembered(site):
    model = ScriptedModel([calls("quick"), calls("ask"), "fine"])
    app = await site(parallel(inner=create_agent(model, [quick, ask])))
    turn = await app.run("go")
    await app.run("never mind", resume=cancel_all(turn))
    assert ("tool", "done") in contents(model.seen[-1])


async def test_node_with_call_then_interrupt_leaves_no_open_call(site):
    """LangGraph's review-tool-calls pattern in one node."""
    model = ScriptedModel([call("quick"), call("quick"), "fine"])

    async def m(state):
        r = await model.ainvoke("x")
        if r.tool_calls:
            interrupt("ok?")
        return {"messages": [r]}

    builder = StateGraph(MessagesState).add_node(m).add_node("tools", ToolNode([quick]))
    app = await site(
        builder.add_edge(START, "m")
        .add_conditional_edges("m", tools_condition)
        .add_edge("tools", "m")
        .compile()
    )
    turn = await app.run(resume=yes(await app.run("go")))
    assert not open_calls(turn.messages)


async def test_map_reduce_with_interrupts(site):
    class State(MessagesState):
        jokes: Annotated[list, operator.add]

    model = counting()

    class Joke(TypedDict):
        subject: str
        jokes: list

    async def write(state):
        return {"jokes": [(await model.ainvoke(state["subject"])).text]}

    def review(state):
        interrupt(state["subject"])

    async def best(state):
        return {"messages": [AIMessage(" / ".join(sorted(state["jokes"])))]}

    builder = (
        StateGraph(State)
        .add_node("joke", chain(write, review, state=Joke))
        .add_node(best)
        .add_edge("joke", "best")
    )
    builder.add_conditional_edges(START, lambda s: [Send("joke", {"subject": x}) for x in "abc"])
    app = await site(builder.compile(), shared_state=["jokes"])
    turn = await app.run("go")
    turn = await app.run(resume=yes(turn))
    assert texts_of(turn) == ["go", "reply 1 / reply 2 / reply 3"]


async def test_named_agents_inside_named_agents(site):
    inner = create_agent(ScriptedModel([calls("ask"), "inner done"]), [ask], name="inner")

    @tool
    async def helper() -> str:
        """Ask the inner agent."""
        return (await inner.ainvoke({"messages": "x"}))["messages"][-1].text

    mid = create_agent(ScriptedModel([calls("helper", "quick"), "mid done"]), [helper, quick], name="mid")
    app = await site(parallel(node=mid))
    turn = await app.run("go")
    turn = await app.run(resume=yes(turn))
    assert_no_snapshot(turn)
    assert turn.said == [("inner", "inner done"), ("mid", "mid done")]
    got = (await app.thread())["messages"]
    assert [(m["id"], m.get("metadata")) for m in got] == [
        (m["id"], m.get("metadata")) for m in turn.messages
    ]


async def test_editing_what_a_finished_sibling_wrote_is_refused_by_name(site):
    def plan(state):
        return {"todos": ["a"]}

    def review(state):
        interrupt("ok?")

    app = await site(parallel(Todos, plan=plan, review=review), shared_state=["todos"])
    answers = yes(await app.run("go"))
    app.client.state = {"todos": ["a", "mine"]}
    assert (await app.refused(resume=answers))["field"] == "state.todos"
    app.client.state = {"todos": ["a"]}
    assert (await app.run(resume=answers)).state == {"todos": ["a"]}
