"""Graphs that copy, rewrite or relabel the messages of their own conversation."""

from uuid import uuid4

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import before_model
from langchain_core.messages import (
    AIMessage,
    ChatMessage,
    HumanMessage,
    RemoveMessage,
    convert_to_openai_messages,
)
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from agui_langgraph.testing import ScriptedModel, call
from tests.graphs import add, chain, speaker
from tests.threads.moves import assert_history_matches, counting, cut_to, texts_of

COPIERS = {
    "without ids": lambda message: message.model_copy(update={"id": None}),
    "with new ids": lambda message: message.model_copy(update={"id": uuid4().hex}),
    "as dicts": convert_to_openai_messages,
    "only replies": lambda m: m if m.type == "human" else m.model_copy(update={"id": None}),
}


@pytest.mark.parametrize("copy", COPIERS.values(), ids=COPIERS)
async def test_a_conversation_rebuilt_from_copies_shows_once(site, copy):
    @before_model
    def rebuild(state, runtime):
        return {"messages": [RemoveMessage(id=REMOVE_ALL_MESSAGES), *map(copy, state["messages"])]}

    def script(messages):
        last = messages[-1]
        return call("add", {"a": int(last.text), "b": 10}) if last.type == "human" else f"It is {last.text}"

    model = ScriptedModel(script)
    app = await site(create_agent(model, [add], middleware=[rebuild]))
    for text in "123":
        turn = await app.run(text)
        assert [said for _, said in turn.said] == [f"It is 1{text}"]
        assert len(turn.of_type("TOOL_CALL_START")) == 1
    expected = [text for n in "123" for text in (n, "", f"1{n}", f"It is 1{n}")]
    assert texts_of(turn) == expected
    assert [message.text for message in model.seen[-1]] == expected[:-1]
    await assert_history_matches(app, turn)


@pytest.mark.parametrize("returns_all", [False, True])
async def test_a_reply_before_a_repeat_of_the_question_is_no_history(site, returns_all):
    def restate(state):
        earlier = state["messages"] if returns_all else []
        return {"messages": [*earlier, AIMessage("You asked:"), HumanMessage(state["messages"][-1].text)]}

    app = await site(chain(restate, speaker(counting())))
    await app.run("a")
    turn = await app.run("b")
    assert texts_of(turn) == ["a", "You asked:", "reply 1", "b", "You asked:", "reply 2"]


async def test_a_prompt_around_the_users_words_stays_private(site):
    def augment(state):
        asked = state["messages"][-1]
        return {"messages": [HumanMessage(f"PRIVATE documents\n{asked.text}", id=asked.id)]}

    model = counting()
    app = await site(chain(augment, speaker(model)))
    turns = [await app.run("a"), await app.run("b")]
    cut_to(app, "b")
    turns.append(await app.run())
    assert texts_of(turns[-1]) == ["a", "reply 1", "b", "reply 3"]
    assert [m.text for m in model.seen[-1]] == ["PRIVATE documents\na", "reply 1", "PRIVATE documents\nb"]
    assert "PRIVATE" not in str([turn.events for turn in turns])
    await assert_history_matches(app, turns[-1])


async def test_replies_stored_under_one_id_each_stay_in_their_turn(site):
    model = counting()

    async def answer(state):
        return {"messages": [AIMessage((await model.ainvoke(state["messages"])).text, id="answer")]}

    app = await site(chain(answer))
    for text in "abc":
        turn = await app.run(text)
    assert texts_of(turn) == ["a", "reply 1", "b", "reply 2", "c", "reply 3"]
    await assert_history_matches(app, turn)


async def test_a_chat_message_is_a_reply_only_in_the_assistants_role(site):
    def answer(state):
        return {"messages": [ChatMessage("Private", role="critic"), ChatMessage("Hello", role="assistant")]}

    app = await site(chain(answer))
    await app.run("a")
    turn = await app.run("b")
    assert [said for _, said in turn.said] == ["Hello"]
    assert texts_of(turn) == ["a", "Hello", "b", "Hello"]
    await assert_history_matches(app, turn)
