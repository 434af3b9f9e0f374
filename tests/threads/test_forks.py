"""Regenerate and edit, after summaries, stops and state writes."""

import asyncio
import itertools
import operator
from typing import Annotated, TypedDict

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    SummarizationMiddleware,
    before_agent,
    wrap_model_call,
)
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.types import interrupt

from agui_langgraph.testing import ScriptedModel
from tests.graphs import chain, chat, parallel
from tests.threads.moves import (
    Lang,
    Todos,
    assert_no_snapshot,
    counting,
    cut_to,
    texts_of,
    yes,
)


@pytest.mark.parametrize("first", [True, False])
async def test_regenerate_keeps_the_state_that_the_user_sent_with_that_message(site, first):
    def answer(state):
        return {"messages": [AIMessage(f"in {state.get('language')}")]}

    app = await site(chain(answer, state=Lang), shared_state=["language"])
    if not first:
        app.client.state = {"language": "en"}
        await app.run("zero")
    app.client.state = {"language": "fr"}
    await app.run("hi")
    cut_to(app, "hi")
    turn = await app.run()
    assert (turn.transcript[-1][1], turn.state) == ("in fr", {"language": "fr"})


async def test_regenerate_replays_reducer_write(site):
    def plan(state):
        return {"todos": ["g"], "messages": [AIMessage("ok")]}

    app = await site(chain(plan, state=Todos), shared_state=["todos"])
    await app.run("one")
    app.client.state = {"todos": ["mine"]}
    await app.run("two")
    for _ in range(2):
        cut_to(app, "two")
        assert (await app.run()).state == {"todos": ["mine", "g"]}
    cut_to(app, "one")
    assert (await app.run()).state == {"todos": ["g"]}


async def test_fork_to_before_a_summary_keeps_prompts_hidden(site):
    @before_agent
    def retrieve(state, runtime):
        return {"messages": [HumanMessage("SECRET retrieved context")]}

    summary = SummarizationMiddleware(counting("summary"), trigger=("messages", 7), keep=("messages", 2))
    app = await site(create_agent(counting(), middleware=[retrieve, summary]))
    for text in ("one", "two", "three"):
        await app.run(text)
    cut_to(app, "three")
    turn = await app.run()
    assert "SECRET" not in str(turn.events)


async def test_fork_to_before_a_summary_repeats_no_rewrapped_reply(site):
    @wrap_model_call
    async def rewrap(request, handler):
        return AIMessage((await handler(request)).result[0].text)

    summary = SummarizationMiddleware(counting("summary"), trigger=("messages", 5), keep=("messages", 1))
    app = await site(create_agent(counting(), middleware=[rewrap, summary]))
    for text in ("one", "two", "three"):
        await app.run(text)
    cut_to(app, "two")
    turn = await app.run()
    assert [t for _, t in turn.transcript] == ["one", "reply 1", "two", "reply 4"]


async def test_regenerate_the_turn_after_a_stop_keeps_finished_siblings_state(site):
    async def plan(state):
        return {"todos": ["a"]} if state["messages"][-1].text == "go" else {}

    async def wait(state):
        if state["messages"][-1].text == "go":
            await asyncio.sleep(30)
        return {"messages": [AIMessage("ok")]}

    app = await site(parallel(Todos, plan=plan, wait=wait), readonly_state=["todos"])
    await app.run("go", abort_after="STEP_FINISHED")
    assert (await app.run("next")).state == {"todos": ["a"]}
    cut_to(app, "next")
    assert (await app.run()).state == {"todos": ["a"]}


@pytest.mark.parametrize("streams", [True, False])
async def test_regenerate_with_plain_dicts_under_operator_add(site, streams):
    class State(TypedDict):
        messages: Annotated[list, operator.add]

    model, n = counting(), itertools.count(1)

    async def answer(state):
        text = (await model.ainvoke(state["messages"])).text if streams else f"reply {next(n)}"
        return {"messages": [{"role": "assistant", "content": text}]}

    app = await site(chain(answer, state=State))
    await app.run("one")
    cut_to(app, "one")
    turn = await app.run()
    assert [t for _, t in turn.transcript] == ["one", "reply 2"]


async def test_fork_rewinds_a_subgraph_with_its_own_memory(site):
    model = counting()
    inner = chat(model, checkpointer=True)

    async def outer(state):
        return {"messages": [(await inner.ainvoke({"messages": state["messages"][-1:]}))["messages"][-1]]}

    app = await site(chain(outer))
    await app.run("one")
    await app.run("two")
    cut_to(app, "two")
    app.client.messages[-1]["content"] = "deux"
    await app.run()
    assert [m.text for m in model.seen[-1]] == ["one", "reply 1", "deux"]


@pytest.mark.parametrize("turn_no", [0, 1])
async def test_fork_with_a_checkpointer_true_node(site, turn_no):
    model = counting()
    app = await site(parallel(inner=chat(model, checkpointer=True)))
    await app.run("one")
    await app.run("two")
    cut_to(app, ["one", "two"][turn_no])
    app.client.messages[-1]["content"] = "edit"
    turn = await app.run()
    assert [t for _, t in turn.transcript] == [*["one", "reply 1"][: 2 * turn_no], "edit", "reply 3"]


async def test_edit_in_seeded_transcript_after_summary(site):
    model = counting()
    app = await site(
        create_agent(
            model,
            middleware=[
                SummarizationMiddleware(counting("S"), trigger=("messages", 5), keep=("messages", 1))
            ],
        )
    )
    app.client.messages = [
        {"id": t, "role": r, "content": t}
        for r, t in [("user", "u1"), ("assistant", "a1"), ("user", "u2"), ("assistant", "a2")]
    ]
    await app.run("u3")
    cut_to(app, "u2")
    await app.run()
    assert [m.text for m in model.seen[-1]] == ["u1", "a1", "u2"]


async def test_fork_restores_trimmed_messages_in_order(site):
    def trim(state):
        return {
            "messages": [RemoveMessage(id=m.id) for m in state["messages"][:-2]]
            if state["messages"][-2].text == "three"
            else []
        }

    model = counting()

    async def speak(state):
        hidden = await model.ainvoke("x", {"metadata": {"emit-messages": False}})
        return {"messages": [AIMessage("said " + hidden.text)]}

    app = await site(chain(speak, trim))
    for t in ("one", "two", "three"):
        await app.run(t)
    cut_to(app, "three")
    app.client.messages[-1]["content"] = "trois"
    turn = await app.run()
    assert texts_of(turn) == ["one", "said reply 1", "two", "said reply 2", "trois", "said reply 4"]


async def test_regenerate_twice_after_a_stop_keeps_order(site):
    model = ScriptedModel([["half", 30.0], "r2", "r3", "r4"])
    app = await site(chat(model))
    await app.run("one", abort_after="half")
    await app.run("two")
    for _ in range(2):
        cut_to(app, "two")
        await app.run()
        assert [m.text for m in model.seen[-1]] == ["one", "half", "two"]


@pytest.mark.parametrize("which", ["a", "b"])
async def test_two_user_messages_in_one_turn(site, which):
    model = counting()
    app = await site(chat(model))
    await app.run("one")
    app.client.messages.append({"id": "a", "role": "user", "content": "a"})
    await app.run("b")
    cut_to(app, which)
    await app.run()
    assert [m.text for m in model.seen[-1]] == ["one", "reply 1", "a", "b"][: 3 + (which == "b")]


async def test_regenerate_in_a_thread_whose_inputs_held_whole_transcripts(site):
    model = counting()
    app = await site(chat(model))
    out = await app.graph.ainvoke({"messages": [HumanMessage("one", id="1")]}, app.config)
    await app.graph.ainvoke({"messages": [*out["messages"], HumanMessage("two", id="2")]}, app.config)
    await app.run()
    cut_to(app, "two")
    await app.run()
    assert [m.text for m in model.seen[-1]] == ["one", "reply 1", "two"]


async def test_entrypoint_conversation(site):
    model = counting()

    @task
    async def speak(messages):
        return await model.ainvoke(messages)

    @entrypoint(checkpointer=InMemorySaver())
    async def flow(messages: list, *, previous=None):
        messages = [*(previous or []), *messages]
        reply = await speak(messages)
        if messages[-1].text == "ask":
            interrupt("?")
        return entrypoint.final(value=[*messages, reply], save=[*messages, reply])

    app = await site(flow)
    assert_no_snapshot(await app.run("one"))
    turn = await app.run("ask")
    turn = await app.run(resume=yes(turn))
    assert_no_snapshot(turn)
    await app.run("three")
    cut_to(app, "three")
    turn = await app.run()
    assert [m.text for m in model.seen[-1]] == ["one", "reply 1", "ask", "reply 2", "three"]
    assert texts_of(turn) == ["one", "reply 1", "ask", "reply 2", "three", "reply 4"]
