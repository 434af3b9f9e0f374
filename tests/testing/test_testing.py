"""The scripted model and the collector that users test with."""

import asyncio

import pytest
from ag_ui.core import RunAgentInput
from hypothesis import given
from hypothesis import strategies as st
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, AIMessageChunk
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState
from langgraph.types import interrupt
from pydantic import BaseModel

from agui_langgraph import Caller, GraphAdapter
from agui_langgraph.testing import ScriptedModel, call, collect
from tests.graphs import add, chain, chat, parallel
from tests.support import assert_legal, of_type, run_input


def pieces(model):
    return [chunk.content for chunk in model.stream("Hello") if chunk.content]


def test_a_string_streams_word_by_word():
    assert pieces(ScriptedModel(["One two\n three "])) == ["One", " two", "\n three", " "]


@given(st.text(), st.dictionaries(st.text(), st.text() | st.integers()))
def test_any_reply_survives_being_split(text, args):
    reply = ScriptedModel([call("add", args, id="c1", text=text)]).invoke("Hello")
    assert reply.content == text
    assert [(c["id"], c["name"], c["args"]) for c in reply.tool_calls] == [("c1", "add", args)]


async def test_every_way_of_calling_takes_the_next_reply():
    model = ScriptedModel(["first", "second", "third", "fourth"])
    assert model.invoke("a").text == "first"
    assert (await model.ainvoke("b")).text == "second"
    assert "".join(chunk.text for chunk in model.model_copy().stream("c")) == "third"
    assert "".join([chunk.text async for chunk in model.astream("d")]) == "fourth"
    assert [messages[0].text for messages in model.seen] == ["a", "b", "c", "d"]


def test_reasoning_streams_in_pieces_and_keeps_its_signature():
    thought = {"type": "reasoning", "reasoning": "Let me see", "extras": {"signature": "abc"}}
    model = ScriptedModel(lambda _: AIMessage([thought, {"type": "text", "text": "It is four"}]))
    assert len(pieces(model)) == 6
    reply = model.invoke("Hello")
    assert reply.content[0] == {**thought, "index": 0}
    assert reply.text == "It is four"


def test_tool_arguments_stream_in_pieces():
    chunks = ScriptedModel([call("add", {"a": 1, "b": 2})]).stream("Hello")
    assert [f["args"] for chunk in chunks for f in chunk.tool_call_chunks] == ["", '{"a": 1,', ' "b": 2}']


def test_broken_arguments_stay_broken():
    broken = AIMessage("", invalid_tool_calls=[{"name": "add", "id": "c1", "args": "not\njson"}])
    assert ScriptedModel([broken]).invoke("Hello").invalid_tool_calls[0]["args"] == "not\njson"


def test_each_call_has_its_own_id_unless_the_reply_names_one():
    reused = AIMessageChunk(content="Hi")
    model = ScriptedModel([[reused], [reused], AIMessage("Hi", id="mine")])
    first, second, third = (next(model.stream("Hello")).id for _ in range(3))
    assert first != second
    assert third == "mine"


def test_a_list_is_played_as_given():
    stream = ScriptedModel([["two words", AIMessageChunk(content="!"), ValueError("cut")]]).stream("Hello")
    assert [next(stream).content, next(stream).content] == ["two words", "!"]
    with pytest.raises(ValueError, match="cut"):
        next(stream)


@pytest.mark.parametrize("model", [ScriptedModel([[60.0, "late"]]), ScriptedModel(["late"], delay=60)])
async def test_pauses_leave_the_loop_free(model):
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(model.ainvoke("Hello"), 0.05)


def test_usage_counts_words():
    usage = ScriptedModel(["One two three"]).invoke("Count up").usage_metadata
    assert usage == {"input_tokens": 2, "output_tokens": 3, "total_tokens": 5}


def test_an_agent_runs_on_a_script():
    model = ScriptedModel([call("add", {"a": 1, "b": 2}), "Three"])
    result = create_agent(model, [add]).invoke({"messages": ["1 + 2?"]})
    assert [message.text for message in result["messages"]] == ["1 + 2?", "", "3", "Three"]
    assert model.bound_tools == [["add"], ["add"]]


def test_structured_output():
    class Route(BaseModel):
        to: str

    model = ScriptedModel([call("Route", {"to": "analyst"})])
    assert model.with_structured_output(Route).invoke("Hello") == Route(to="analyst")


def test_recording_can_be_turned_off():
    model = ScriptedModel(["Hi"], record=False)
    model.invoke("Hello")
    assert model.seen == []


def test_mistakes_in_a_script_are_named():
    with pytest.raises(
        AssertionError, match=r"has 0 replies and this is call 1\. The last message was 'Hello'"
    ):
        ScriptedModel([]).invoke("Hello")
    with pytest.raises(TypeError, match="list of replies"):
        ScriptedModel("Hi")
    with pytest.raises(TypeError, match="cannot hold None"):
        ScriptedModel([None]).invoke("Hello")


async def test_collect_groups_text_by_agent():
    adder = ScriptedModel([call("add", {"a": 1, "b": 2}, text="Adding"), "Three"])
    run = await collect(
        parallel(adder=create_agent(adder, [add]), poet=create_agent(ScriptedModel(["Roses"]))), "Go"
    )
    assert_legal(run.events)
    assert (run.outcome, run.text) == ("success", {"adder": "Adding\n\nThree", "poet": "Roses"})
    assert [message["content"] for message in run.messages if message["role"] == "tool"] == ["3"]


@pytest.mark.parametrize("saver", [InMemorySaver, None])
async def test_collect_goes_on_from_an_earlier_turn(saver):
    model = ScriptedModel(["Hi", "Bye"])
    agent = create_agent(model, name="host", checkpointer=saver and saver())
    first = await collect(agent, "Hello", thread_id="mine")
    second = await collect(agent, "Leaving", after=first)
    assert (second.thread_id, second.text) == ("mine", {"host": "Bye"})
    assert [message["content"] for message in second.messages] == ["Hello", "Hi", "Leaving", "Bye"]
    assert [message.text for message in model.seen[1]] == ["Hello", "Hi", "Leaving"]
    assert len(first.messages) == 2


async def test_collect_follows_state_and_interrupts():
    class Order(MessagesState):
        items: list[str]

    def prepare(state, config):
        return {"items": [*state["items"], config["configurable"]["usual"]]}

    def ask(state):
        return {"items": [*state["items"], interrupt("Anything else?")]}

    adapter = GraphAdapter(
        chain(prepare, ask, state=Order, checkpointer=InMemorySaver()), shared_state=["items"]
    )
    caller = Caller(id="regular", config={"configurable": {"usual": "milk"}})

    asked = await collect(adapter, "Order", state={"items": ["tea"]}, caller=caller)
    assert (asked.outcome, asked.state) == ("interrupt", {"items": ["tea", "milk"]})
    answer = {"interruptId": asked.interrupts[0]["id"], "status": "resolved", "payload": "cake"}
    done = await collect(adapter, after=asked, resume=[answer], caller=caller)
    assert (done.outcome, done.interrupts, done.state) == ("success", [], {"items": ["tea", "milk", "cake"]})
    assert asked.state == {"items": ["tea", "milk"]}


async def test_collect_takes_a_whole_request_and_reports_a_failure():
    request = RunAgentInput.model_validate(run_input(run_id="mine"))
    run = await collect(create_agent(ScriptedModel([ValueError("down")])), request)
    assert (run.outcome, run.text, run.events[0]["runId"]) == ("error", {}, "mine")


async def test_collect_leaves_retracted_text_out():
    model = ScriptedModel([["Wrong", ValueError("cut")]]).with_fallbacks([ScriptedModel(["Right"])])

    run = await collect(chat(model), "Go")
    assert [event["delta"] for event in of_type(run.events, "TEXT_MESSAGE_CONTENT")] == ["Wrong", "Right"]
    assert list(run.text.values()) == ["Right"]


async def test_collect_refuses_an_option_of_the_adapter():
    with pytest.raises(TypeError, match=r"shared_state.*GraphAdapter"):
        await collect(create_agent(ScriptedModel([])), "Go", shared_state=["items"])
