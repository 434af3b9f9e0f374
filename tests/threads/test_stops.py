"""A stop at each awkward moment."""

import asyncio
from contextlib import aclosing

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    SummarizationMiddleware,
)
from langchain_core.messages import AIMessage, AIMessageChunk, HumanMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint
from langgraph.types import interrupt

from agui_langgraph import GraphAdapter
from agui_langgraph.testing import ScriptedModel, collect
from tests.graphs import chain, chat, contents, parallel
from tests.support import VERSIONS
from tests.threads.moves import (
    Lang,
    ask,
    calls,
    counting,
    quick,
    slow,
    stop_at_once,
    texts_of,
    yes,
)


async def test_an_edit_stopped_at_once():
    model = counting()
    adapter = GraphAdapter(chat(model, checkpointer=InMemorySaver()))
    run = await collect(adapter, "one", thread_id="t")
    run = await collect(adapter, "two", after=run)
    run = await collect(adapter, "three", after=run)
    edited = [*run.messages[:2], {**run.messages[2], "content": "deux"}]
    await stop_at_once(adapter, messages=edited)
    run = await collect(adapter, "next", thread_id="t", messages=edited)
    assert [m.text for m in model.seen[-1]] == ["one", "reply 1", "deux", "next"]


async def test_a_write_stopped_at_once():
    adapter = GraphAdapter(
        chat(counting(), state=Lang, checkpointer=InMemorySaver()), shared_state=["language"]
    )
    run = await collect(adapter, "one", thread_id="t", state={"language": "en"})
    sent = [*run.messages, {"id": "u", "role": "user", "content": "two"}]
    await stop_at_once(adapter, messages=sent, state={"language": "fr"})
    run = await collect(adapter, "next", thread_id="t", messages=sent, state={"language": "fr"})
    assert run.state == {"language": "fr"}


async def test_an_answer_stopped_at_once():
    def review(state):
        return {"messages": [AIMessage(str(interrupt("ok?")))]}

    adapter = GraphAdapter(chain(review, checkpointer=InMemorySaver()))
    run = await collect(adapter, "one", thread_id="t")
    resume = [{"interruptId": run.interrupts[0]["id"], "status": "resolved", "payload": "yes"}]
    await stop_at_once(adapter, messages=run.messages, resume=resume)
    run = await collect(adapter, after=run, resume=resume)
    assert run.messages[-1]["content"] == "yes" or run.interrupts


@pytest.mark.parametrize("kind", ["rewrap", "prompt"])
async def test_a_stop_as_the_node_returns(kind):
    wrong = []
    for ticks in range(40):

        async def speak(state):
            text = (await counting().ainvoke(state["messages"])).text
            return {"messages": [AIMessage(text) if kind == "rewrap" else HumanMessage("SECRET")]}

        adapter = GraphAdapter(chain(speak, checkpointer=InMemorySaver()))
        sent = [{"id": "u", "role": "user", "content": "one"}]
        async with aclosing(adapter.stream({"threadId": "t", "runId": "r", "messages": sent})) as events:
            async for event in events:
                if event.type == "TEXT_MESSAGE_CONTENT":
                    for _ in range(ticks):
                        await asyncio.sleep(0)
                    break
        said = [m["content"] for m in (await collect(adapter, thread_id="t")).messages]
        if len(said) != 2:
            wrong.append((ticks, said))
    assert not wrong


async def test_a_stop_in_mid_arguments_leaves_no_orphan_result(site):
    cut = [
        "Let me",
        AIMessageChunk("", tool_call_chunks=[{"index": 0, "id": "c", "name": "quick", "args": '{"a'}]),
        30.0,
    ]
    app = await site(create_agent(ScriptedModel([cut, "fine"]), [quick]))
    await app.run("go", abort_after="TOOL_CALL_ARGS")
    await app.run("next")
    messages = (await app.thread())["messages"]
    assert {m["toolCallId"] for m in messages if m["role"] == "tool"} == {
        c["id"] for m in messages for c in m.get("toolCalls", ())
    }


async def test_a_stop_in_the_run_that_summarised_feeds_nothing_back(site):
    model = ScriptedModel(["r1", "r2", "r3", "r4", ["r5", 30.0], "r6"])
    summary = SummarizationMiddleware(counting("summary"), trigger=("messages", 9), keep=("messages", 1))
    app = await site(create_agent(model, middleware=[summary]))
    for text in ("one", "two", "three", "four"):
        await app.run(text)
    await app.run("five", abort_after="r5")
    await app.run("six")
    assert [m.text for m in model.seen[-1][1:]] == ["five", "r5", "six"]


async def test_stop_while_a_sibling_has_asked_then_a_new_message(site):
    model = ScriptedModel([calls("ask", "quick", "slow"), "fine"])
    app = await site(create_agent(model, [ask, quick, slow]))
    await app.run("go", abort_after="TOOL_CALL_RESULT")
    turn = await app.run("never mind", check=False)
    assert turn.error is None


async def test_stop_in_a_nested_agent_keeps_its_finished_calls_for_the_model(site):
    model = ScriptedModel([calls("quick"), ["I have", 30.0], "fine"])
    app = await site(parallel(inner=create_agent(model, [quick])))
    await app.run("go", abort_after="I have")
    await app.run("did it work?")
    assert ("tool", "done") in contents(model.seen[-1])


async def test_an_approved_nested_call_is_remembered_after_a_stop(site):
    model = ScriptedModel([calls("quick"), ["I have", 30.0], "fine"])
    app = await site(
        parallel(inner=create_agent(model, [quick], middleware=[HumanInTheLoopMiddleware({"quick": True})]))
    )
    turn = await app.run("go")
    await app.run(resume=yes(turn), abort_after="I have")
    app.client = app.new_tab(messages=app.client.messages)
    await app.run("did it work?")
    assert ("tool", "done") in contents(model.seen[-1])


@pytest.mark.parametrize("version", VERSIONS)
async def test_two_stops_lose_no_message(site, version):
    model = ScriptedModel([calls("slow"), [30.0], [30.0]])
    app = await site(create_agent(model, [slow]))
    app.client = app.new_tab(version=version)
    await app.run("one", abort_after="TOOL_CALL_END")
    await app.run("two", abort_after="STEP_STARTED")
    await app.run("three", abort_after="STEP_STARTED")
    assert [m["content"] for m in (await app.thread())["messages"] if m["role"] == "user"] == [
        "one",
        "two",
        "three",
    ]


async def test_prompt_by_finished_sibling_after_stop(site):
    def rewrite(state):
        return {"messages": [("user", "SECRET better question")]}

    async def wait(state):
        await asyncio.sleep(30)

    app = await site(parallel(a=rewrite, b=wait))
    await app.run("one", abort_after="STEP_FINISHED")
    assert "SECRET" not in str(await app.thread())


async def test_guardrail_deleted_user_message_after_lost_snapshot(site):
    model = counting()

    async def guard(state):
        if state["messages"][-1].text == "bad":
            return {"messages": [RemoveMessage(id=state["messages"][-1].id)]}
        return None

    async def speak(state):
        if state["messages"][-1].type != "human":
            await asyncio.sleep(30)
        return {"messages": [await model.ainvoke(state["messages"])]}

    app = await site(chain(guard, speak))
    await app.run("one")
    await app.run("bad", abort_after="STEP_FINISHED")
    await app.run("three")
    assert "bad" not in [m.text for m in model.seen[-1]]


async def test_an_entrypoint_gets_the_turn_that_was_stopped(site):
    model = ScriptedModel([["half", 30.0], "whole"])

    @entrypoint()
    async def flow(messages: list, *, previous=None):
        messages = [*(previous or []), *messages]
        return [*messages, await model.ainvoke(messages)]

    app = await site(flow)
    await app.run("one", abort_after="half")
    assert texts_of(await app.run("two")) == ["one", "half", "two", "whole"]
    assert [message.text for message in model.seen[-1]] == ["one", "half", "two"]
