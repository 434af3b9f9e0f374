"""The turn after a run that failed."""

import asyncio
import itertools
from typing import Annotated

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelRetryMiddleware,
)
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.ui import push_ui_message, ui_message_reducer
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import interrupt

from agui_langgraph.middleware import FrontendMiddleware
from agui_langgraph.testing import ScriptedModel
from tests.graphs import chain, chat, parallel, speaker
from tests.threads.moves import (
    PAINT,
    Lang,
    ask,
    assert_history_matches,
    calls,
    counting,
    quick,
    texts_of,
    yes,
)


def flaky_tool():
    n = itertools.count()

    @tool
    async def flaky() -> str:
        """Fail once."""
        if not next(n):
            await asyncio.sleep(0.03)
            raise TimeoutError
        return "worked"

    return flaky


async def test_error_while_a_sibling_has_asked_then_a_new_message(site):
    @tool
    async def boom() -> str:
        """Fail."""
        await asyncio.sleep(0.05)
        raise RuntimeError

    model = ScriptedModel([calls("ask", "boom"), "fine"])
    app = await site(create_agent(model, [ask, boom]))
    assert (await app.run("go")).events[-1]["type"] == "RUN_ERROR"
    turn = await app.run("never mind", check=False)
    assert turn.error is None


async def test_model_retry_middleware_does_not_leak(site):
    model = ScriptedModel(lambda _: RuntimeError("SECRET key"))
    app = await site(create_agent(model, middleware=[ModelRetryMiddleware(max_retries=0)]))
    assert "SECRET" not in str((await app.run("go")).events)


@pytest.mark.parametrize("nest", [False, True])
async def test_retry_after_a_failed_tool(site, nest):
    model = ScriptedModel([calls("quick", "flaky"), "answer", "next"])
    agent = create_agent(model, [quick, flaky_tool()])
    app = await site(parallel(inner=agent) if nest else agent)
    await app.run("go")
    turn = await app.run()
    assert sorted(t for r, t in turn.transcript if r == "tool") == sorted(
        m.text for m in model.seen[-1] if m.type == "tool"
    )
    await assert_history_matches(app, turn)


async def test_retry_after_the_continuation_failed(site):
    model = ScriptedModel([calls("paint"), RuntimeError("503"), "done"])
    app = await site(create_agent(model, middleware=[FrontendMiddleware()]))
    await app.run("go", tools=PAINT)
    app.client.messages.append({"id": "r", "role": "tool", "toolCallId": "paint", "content": "painted"})
    assert (await app.run(tools=PAINT)).events[-1]["type"] == "RUN_ERROR"
    assert texts_of(await app.run(tools=PAINT))[-1] == "done"


async def test_retry_after_the_model_failed_behind_a_tool(site):
    model = ScriptedModel([calls("quick"), TimeoutError("503"), "answer"])
    app = await site(create_agent(model, [quick]))
    assert (await app.run("go")).events[-1]["metadata"]["retryable"]
    assert texts_of(await app.run())[-1] == "answer"


async def test_retry_with_a_sibling_that_asked(site):
    model = ScriptedModel([calls("ask", "flaky"), "answer"])
    app = await site(create_agent(model, [ask, flaky_tool()]))
    await app.run("go")
    turn = await app.run()
    if turn.outcome["type"] == "interrupt":
        turn = await app.run(resume=yes(turn))
    assert texts_of(turn)[-1] == "answer"
    assert sorted(t for r, t in turn.transcript if r == "tool") == sorted(
        m.text for m in model.seen[-1] if m.type == "tool"
    )


async def test_retry_does_not_repeat_an_approved_tool(site):
    ran = []

    @tool
    async def pay() -> str:
        """Pay, then time out."""
        ran.append(1)
        raise TimeoutError

    model = ScriptedModel([calls("pay"), "answer"])
    app = await site(create_agent(model, [pay], middleware=[HumanInTheLoopMiddleware({"pay": True})]))
    await app.run(resume=yes(await app.run("go")))
    await app.run(
        tab=app.new_tab(messages=app.client.messages)
    )  # a page that restores its transcript and connects
    assert ran == [1]


async def test_up_to_date_undo_after_an_error(site):
    def change(state):
        return {"language": "de"} if state["messages"][-1].text == "break" else {}

    def say(state):
        if state["messages"][-1].text == "break":
            raise RuntimeError
        return {"messages": [AIMessage(state["language"])]}

    app = await site(chain(change, say, state=Lang), shared_state=["language"])
    app.client.state = {"language": "en"}
    await app.run("one")
    assert (await app.run("break")).state == {"language": "de"}
    app.client.state = {"language": "en"}
    assert texts_of(await app.run("three"))[-1] == "en"


async def test_a_rejected_result_from_the_transcript_stays_rejected(site):
    app = await site(chat(counting()))
    app.client.messages = [
        {"id": "u", "role": "user", "content": "pay"},
        {
            "id": "a",
            "role": "assistant",
            "content": "",
            "toolCalls": [{"id": "c", "type": "function", "function": {"name": "pay", "arguments": "{}"}}],
        },
        {
            "id": "t",
            "role": "tool",
            "toolCallId": "c",
            "content": "User rejected it",
            "metadata": {"status": "rejected"},
        },
    ]
    turn = await app.run("why?")
    assert turn.messages[2]["metadata"]["status"] == "rejected"


def routed(first, router, last):
    builder = StateGraph(MessagesState).add_node("first", first).add_node("last", last)
    builder.add_conditional_edges("first", lambda state: router.invoke("?").text)
    return builder.add_edge(START, "first").compile()


def invoking(graph):
    def invoke(state):
        return graph.invoke(state)

    return chain(invoke)


def saying(text):
    return lambda state: {"messages": [ScriptedModel([text]).invoke("?")]}


@pytest.mark.parametrize("wrap", [lambda graph: graph, lambda graph: parallel(inner=graph), invoking])
async def test_a_retry_goes_on_after_a_conditional_edge_that_failed(site, wrap):
    router = ScriptedModel([TimeoutError(), "last"])
    app = await site(wrap(routed(saying("Looking"), router, saying("Answer"))))
    assert (await app.run("go")).events[-1]["type"] == "RUN_ERROR"
    turn = await app.run()
    assert [text for text in texts_of(turn) if text] == ["go", "Looking", "Answer"]


@pytest.mark.parametrize("depth", [0, 1, 2])
async def test_a_tool_before_an_edge_that_failed_does_not_run_again(site, depth):
    paid = []

    @tool
    def pay() -> str:
        """Pay."""
        paid.append(1)
        return "paid"

    model = ScriptedModel([calls("pay"), "Done"])
    router = ScriptedModel([TimeoutError(), "speak"])
    builder = StateGraph(MessagesState).add_node(speaker(model)).add_node(ToolNode([pay]))
    builder.add_edge(START, "speak").add_conditional_edges("speak", tools_condition)
    builder.add_conditional_edges("tools", lambda state: router.invoke("?").text)
    graph = builder.compile()
    for _ in range(depth):
        graph = parallel(inner=graph)
    app = await site(graph)
    await app.run("go")
    assert (texts_of(await app.run()), paid) == (["go", "", "paid", "Done"], [1])


async def test_a_retry_runs_a_node_that_failed_after_pushing_a_component(site):
    class State(MessagesState):
        ui: Annotated[list, ui_message_reducer]

    model = ScriptedModel([TimeoutError(), "Answer"])

    async def answer(state):
        push_ui_message("card", {})
        return {"messages": [await model.ainvoke("?")]}

    app = await site(chain(answer, state=State))
    await app.run("go")
    await app.run()
    assert [message["role"] for message in (await app.thread())["messages"]] == [
        "user",
        "activity",
        "assistant",
    ]
    assert len((await app.values())["ui"]) == 1


@pytest.mark.parametrize("text", [None, "never mind"])
async def test_the_stock_client_goes_on_by_repeating_an_answer_whose_run_failed(site, text):
    answers = []

    def confirm(state):
        if state["messages"][-1].text == "go":
            answers.append(interrupt("Sure?"))

    app = await site(chain(confirm, speaker(ScriptedModel([RuntimeError("503"), "fine"]))))
    resume = yes(await app.run("go"))
    assert (await app.run(resume=resume)).events[-1]["type"] == "RUN_ERROR"
    assert "pending interrupt" in (await app.run(check=False)).error["message"]
    turn = await app.run(text, resume=resume)
    assert (turn.outcome, texts_of(turn)[-1], len(answers)) == ({"type": "success"}, "fine", 1)
