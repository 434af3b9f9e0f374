"""The translator alone: a graph's events in, AG-UI events and a result out."""

import asyncio
import copy
import dataclasses
import operator
from typing import Annotated, TypedDict

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.agents.structured_output import ToolStrategy
from langchain_core.callbacks import adispatch_custom_event
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_stream_writer
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.graph.ui import delete_ui_message, push_ui_message, ui_message_reducer
from langgraph.types import interrupt
from pydantic import BaseModel

from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.served.settings import Settings
from agui_langgraph.testing import ScriptedModel, call
from tests.graphs import add, chain, chat, parallel, speaker
from tests.translate.support import Translated, translate


async def test_a_reply_is_a_step_around_one_message():
    run = await translate(chat(ScriptedModel(["One two"])))
    assert [(event["type"], event.get("delta")) for event in run.events] == [
        ("STEP_STARTED", None),
        ("TEXT_MESSAGE_START", None),
        ("TEXT_MESSAGE_CONTENT", "One"),
        ("TEXT_MESSAGE_CONTENT", " two"),
        ("TEXT_MESSAGE_END", None),
        ("STEP_FINISHED", None),
    ]
    assert run.result.once_stored == {message["id"] for message in run.messages}
    with pytest.raises(dataclasses.FrozenInstanceError):
        run.result.has_begun = False


async def test_what_it_starts_from_is_left_alone():
    class State(MessagesState):
        rows: list
        ui: Annotated[list, ui_message_reducer]

    def work(state):
        push_ui_message("card", {"n": 2}, id="card")
        return {"rows": [{"n": 2}]}

    card = {"id": "card", "role": "activity", "activityType": "card", "content": {"n": 1}, "metadata": {}}
    start = {"shown": [card], "state": {"rows": [{"n": 1}]}}
    before = copy.deepcopy(start)
    served = ServedGraph(chain(work, state=State), Settings(readonly_state=["rows"]))
    run = await Translated(served).run({"messages": []}, **start)
    assert (run.components, run.result.state) == ([("card", {"n": 2})], {"rows": [{"n": 2}]})
    assert start == before


async def test_every_event_of_a_nested_agent_names_it():
    thinking = [{"type": "reasoning", "reasoning": "Hm"}, {"type": "text", "text": "Adding"}]
    first = AIMessage(thinking, tool_calls=call("add", {"a": 1, "b": 2}).tool_calls)
    run = await translate(parallel(inner=create_agent(ScriptedModel([first, "It is 3"]), [add])))
    _, started, *inside, _ = run.events
    assert {event.get("subagentRunId") for event in inside} == {started["subagentRunId"]}
    assert {"REASONING_END", "TOOL_CALL_ARGS", "TOOL_CALL_RESULT"} <= {event["type"] for event in inside}


@pytest.mark.parametrize(
    ("first_node", "name", "expected"),
    [("researcher", None, "researcher"), ("researcher", "scout", "scout"), ("model", None, "fan_out")],
)
async def test_parallel_runs_of_one_subgraph(first_node, name, expected):
    builder = StateGraph(MessagesState).add_node(first_node, speaker(ScriptedModel(lambda _: "Found")))
    inner = builder.add_edge(START, first_node).compile(name=name)

    async def fan_out(state):
        await asyncio.gather(inner.ainvoke(state), inner.ainvoke(state))
        return {"messages": [AIMessage("Done")]}

    run = await translate(chain(fan_out, name="app"))
    assert [event["name"] for event in run.of_type("SUBAGENT_STARTED")] == [expected] * 2
    assert [message["name"] for message in run.messages[1:]] == [expected, expected, "app"]
    assert len({message.get("subagentRunId") for message in run.messages[1:]}) == 3


async def test_a_chat_under_another_key_keeps_messages_private():
    class State(TypedDict):
        chat: Annotated[list, add_messages]
        messages: list

    def work(state):
        return {"messages": [AIMessage("private")], "chat": [AIMessage("public")]}

    assert (await translate(chain(work, state=State), messages_key="chat")).live == "public"


class Research(MessagesState):
    work: Annotated[list, operator.add]


@pytest.mark.parametrize(
    "written",
    [
        lambda result: [result],
        lambda result: [{"role": "tool", "content": result.content, "tool_call_id": result.tool_call_id}],
    ],
)
async def test_a_result_under_another_key_closes_its_card_and_nothing_else_is_shown(written):
    def ask(state):
        return {"work": [ScriptedModel([call("search", id="c")]).invoke("?")]}

    def answer(state):
        return {"work": [AIMessage("private"), *written(ToolMessage("found", tool_call_id="c"))]}

    run = await translate(chain(ask, answer, state=Research))
    assert (run.results, run.live) == ([("success", "found")], "")


async def test_only_the_browsers_calls_stay_open():
    reply = AIMessage("", tool_calls=[*call("paint").tool_calls, *call("Done", id="signal").tool_calls])
    run = await translate(chat(ScriptedModel([reply])), frontend_tools=["paint"])
    [closed] = run.of_type("TOOL_CALL_RESULT")
    assert (closed["toolCallId"], closed["metadata"]["status"]) == ("signal", "cancelled")
    assert closed["content"] == "The graph finished without a result for this call."


class Topic(TypedDict):
    topic: str


def form(*nodes, output, **options):
    state = TypedDict("state", {"topic": str, "notes": str, **output})
    builder = StateGraph(state, input_schema=Topic, output_schema=TypedDict("result", output))
    return builder.add_sequence(nodes).add_edge(START, nodes[0].__name__).compile(**options)


@pytest.mark.parametrize(
    ("heading", "live"), [("", "Cats purr"), ("# Report\n", "Cats purr# Report\nCats purr")]
)
async def test_an_output_key_is_the_reply_once(heading, live):
    def write(state):
        return {"report": heading + ScriptedModel(["Cats purr"]).invoke("?").text}

    run = await translate(form(write, output={"report": str}))
    assert (run.live, run.said, run.inner) == (live, [f"{heading}Cats purr"], [])


async def test_a_structured_output_is_data_and_the_last_turns_is_not_repeated():
    def score(state):
        return {"score": 3, "label": "good"} if state["topic"] == "first" else {"notes": "nothing"}

    graph = form(score, output={"score": int, "label": str}, checkpointer=InMemorySaver())
    assert (await translate(graph, "first")).components == [
        ("agui.data", {"value": {"score": 3, "label": "good"}})
    ]
    assert (await translate(graph, "second")).components == []


async def test_an_output_written_before_a_pause_is_shown_after_it():
    def write(state):
        return {"report": "Ready"}

    def review(state):
        interrupt("Publish?")

    paused = await translate(form(write, review, output={"report": str}, checkpointer=InMemorySaver()))
    assert (paused.said, (await paused.resume(True)).said) == ([], ["Ready"])


class Weather(BaseModel):
    degrees: int


@pytest.mark.parametrize(
    ("hide", "shown"), [([], [("agui.data", {"value": {"degrees": 4}})]), (["Weather"], [])]
)
async def test_an_agents_structured_response(hide, shown):
    model = ScriptedModel([call("Weather", {"degrees": 4})])
    run = await translate(create_agent(model, response_format=ToolStrategy(Weather)), hide=hide)
    assert run.components == shown


class Phases(MessagesState):
    phase: str
    secret: str


def phases():
    def search(state):
        return {"phase": "searching", "secret": "hunter2"}

    def finish(state):
        return {"phase": "done"}

    return search, finish


def sent_values(run):
    return [operation.get("value") for event in run.of_type("STATE_DELTA") for operation in event["delta"]]


@pytest.mark.parametrize("is_wrapped", [False, True])
async def test_a_subgraphs_visible_state_is_live(is_wrapped):
    inner = chain(*phases(), state=Phases)

    async def wrapped(state):
        return await inner.ainvoke(state)

    run = await translate(parallel(Phases, team=wrapped if is_wrapped else inner), readonly_state=["phase"])
    assert sent_values(run) == ["searching", "done"]


async def test_a_key_of_the_same_name_in_another_state_is_not_sent():
    inner = chain(*phases(), state=TypedDict("Own", {"phase": str, "secret": str}))

    async def delegate(state):
        await inner.ainvoke({})

    assert sent_values(await translate(chain(delegate, state=Phases), readonly_state=["phase"])) == []


@pytest.mark.parametrize("start", [{}, {"phase": "idle"}])
async def test_emitted_state_that_is_never_returned_does_not_stay(start):
    async def work(state):
        await adispatch_custom_event("manually_emit_state", {"phase": "working", "secret": "hunter2"})

    run = await translate(chain(work, state=Phases), shared_state=["phase"], state=start)
    assert [event["snapshot"] for event in run.of_type("STATE_SNAPSHOT")] == [{"phase": "working"}]
    assert run.result.state == start


class WithUi(MessagesState):
    ui: Annotated[list, ui_message_reducer]


async def test_pushed_ui_messages_are_components():
    def draw(state):
        push_ui_message("card", {"title": "Oslo", "degrees": 1}, id="weather")
        push_ui_message("card", {"degrees": 2}, id="weather", merge=True)
        push_ui_message("spinner", {}, id="wait")

    def tidy(state):
        delete_ui_message("wait")

    builder = StateGraph(WithUi).add_node(draw, metadata={"agent_id": "painter"}).add_node(tidy)
    run = await translate(builder.add_edge(START, "draw").add_edge("draw", "tidy").compile())
    assert run.components == [("card", {"title": "Oslo", "degrees": 2})]
    assert run.messages[1]["metadata"] == {"agentId": "painter", "status": "done"}
    assert not run.of_type("CUSTOM")


async def test_a_pushed_component_has_no_twin_after_a_pause():
    def ask(state):
        push_ui_message("card", {"n": 1})
        interrupt("Go on?")

    paused = await translate(chain(ask, state=WithUi, checkpointer=InMemorySaver()))
    assert paused.components == (await paused.resume(True)).components == [("card", {"n": 1})]


async def test_a_stream_writers_chunk_is_its_nodes():
    def note(state):
        get_stream_writer()({"done": 1})

    builder = StateGraph(MessagesState).add_node(note, metadata={"agent_id": "clerk"}).add_edge(START, "note")
    [event] = (await translate(builder.compile())).of_type("CUSTOM")
    assert (event["value"], event["metadata"]) == ({"done": 1}, {"agentId": "clerk"})


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        (HumanMessage, ["Hi", "Cork"]),
        (lambda answer: ("user", answer), ["Hi", "Cork"]),
        (lambda answer: HumanMessage(f"Secret prompt: {answer}"), ["Hi"]),
    ],
)
async def test_only_the_users_own_answer_is_shown_as_theirs(stored, shown):
    def ask(state):
        return {"messages": [stored(interrupt("Which port?")["port"])]}

    run = await (await translate(chain(ask, checkpointer=InMemorySaver()))).resume({"port": "Cork"})
    assert [message["content"] for message in run.messages if message["role"] == "user"] == shown


@pytest.mark.parametrize("notice", [{}, {"edit_notice": None}, {"edit_notice": "Changed."}])
@pytest.mark.parametrize("returned", ["paid 5", "", [{"type": "text", "text": "paid 5"}]])
async def test_an_edited_call_shows_what_ran(notice, returned):
    @tool
    def pay(amount: int):
        """Pay."""
        return returned

    model = ScriptedModel([call("pay", {"amount": 500}), "Paid"])
    review = HumanInTheLoopMiddleware({"pay": True}, **notice)
    paused = await translate(create_agent(model, [pay], middleware=[review], checkpointer=InMemorySaver()))
    edit = {"type": "edit", "edited_action": {"name": "pay", "args": {"amount": 5}}}
    run = await paused.resume({"decisions": [edit]})

    [made] = run.messages[1]["toolCalls"]
    assert (made["function"]["arguments"], made["metadata"]["edited"]) == ('{"amount":5}', True)
    assert run.results == [("success", returned)]


async def test_an_approved_call_is_not_marked_as_edited():
    model = ScriptedModel([call("add", {"a": 1, "b": 2}), "Three"])
    review = HumanInTheLoopMiddleware({"add": True})
    paused = await translate(create_agent(model, [add], middleware=[review], checkpointer=InMemorySaver()))
    run = await paused.resume({"decisions": [{"type": "approve"}]})
    assert "edited" not in run.messages[1]["toolCalls"][0]["metadata"]
