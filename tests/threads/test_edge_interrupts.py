"""Interrupts in conditional edges. The graph has not stored its input, or the node's result, by then."""

import pytest
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import interrupt

from tests.graphs import speaker
from tests.threads.moves import assert_history_matches, cancel_all, counting, cut_to, texts_of, yes


def asking_first(model, failures=()):
    failures = list(failures)

    def route(state):
        if state["messages"][-1].text.startswith("ask"):
            interrupt("Go on?")
        if failures:
            raise failures.pop()
        return "speak"

    return StateGraph(MessagesState).add_node(speaker(model)).add_conditional_edges(START, route).compile()


def last_seen(model):
    return [message.text for message in model.seen[-1]]


async def test_an_interrupt_from_start_is_asked_and_answered(site):
    app = await site(asking_first(model := counting()))
    await app.run(resume=yes(await app.run("ask 1")))
    paused = await app.run("ask 2")
    assert (await app.thread())["interrupts"] == paused.outcome["interrupts"]
    await app.run(resume=yes(paused))
    cut_to(app, "ask 2")
    turn = await app.run(resume=yes(await app.run()))
    assert texts_of(turn) == ["ask 1", "reply 1", "ask 2", "reply 3"]
    assert last_seen(model) == ["ask 1", "reply 1", "ask 2"]
    await assert_history_matches(app, turn)


async def test_a_new_message_can_dismiss_an_interrupt_from_start(site):
    app = await site(asking_first(model := counting()))
    turn = await app.run("never mind", resume=cancel_all(await app.run("ask")))
    assert texts_of(turn) == ["ask", "never mind", "reply 1"]
    assert last_seen(model) == ["ask", "never mind"]


async def test_an_edge_from_start_can_fail_after_the_answer_and_be_retried(site):
    app = await site(asking_first(model := counting(), [TimeoutError()]))
    answer = yes(await app.run("ask"))
    assert (await app.run(resume=answer)).events[-1]["type"] == "RUN_ERROR"
    assert texts_of(await app.run(resume=answer)) == ["ask", "reply 1"]
    await app.run("more")
    assert last_seen(model) == ["ask", "reply 1", "more"]


@pytest.mark.parametrize("is_answered", [True, False])
async def test_a_reply_stays_while_its_edge_asks_about_it(site, is_answered):
    def review(state):
        if state["messages"][-2].text == "draft":
            interrupt("Good?")
        return END

    builder = StateGraph(MessagesState).add_node(speaker(model := counting())).add_edge(START, "speak")
    app = await site(builder.add_conditional_edges("speak", review).compile())
    paused = await app.run("draft")
    assert texts_of(paused) == ["draft", "reply 1"]
    await assert_history_matches(app, paused)
    if is_answered:
        assert texts_of(await app.run(resume=yes(paused))) == ["draft", "reply 2"]
    else:
        await app.run("other", resume=cancel_all(paused))
        assert last_seen(model) == ["draft", "reply 1", "other"]
