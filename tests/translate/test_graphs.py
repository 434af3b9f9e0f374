"""The kinds of graph that can be served, and those that cannot."""

import asyncio
import operator
import sqlite3
from dataclasses import dataclass, field
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, ToolMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.managed import RemainingSteps
from langgraph.prebuilt import ToolNode
from langgraph.pregel.remote import RemoteGraph
from pydantic import BaseModel

from agui_langgraph import GraphAdapter, Limits, create_app
from agui_langgraph.testing import ScriptedModel, call, collect
from tests.graphs import chain, chat, contents, speaker
from tests.support import run_input
from tests.translate.timeouts import TIMEOUT, OutOfTime

CONVERSATION = [("human", "One"), ("ai", "First reply"), ("human", "Two")]


@dataclass
class DataclassState:
    messages: Annotated[list[AnyMessage], add_messages] = field(default_factory=list)


class PydanticState(BaseModel):
    messages: Annotated[list[AnyMessage], add_messages]


class AddingState(TypedDict):
    messages: Annotated[list, operator.add]


class PlainState(TypedDict):
    messages: list


async def two_turns(serve, connect, graph):
    client = await connect(await serve(create_app(graph)))
    first, second = await client.run("One"), await client.run("Two")
    assert [text for _, text in first.said + second.said] == ["First reply", "Second reply"]
    assert [text for _, text in second.transcript] == ["One", "First reply", "Two", "Second reply"]
    assert not first.of_type("MESSAGES_SNAPSHOT") + second.of_type("MESSAGES_SNAPSHOT")


@pytest.mark.parametrize("schema", [MessagesState, DataclassState, PydanticState, AddingState, PlainState])
async def test_state_schemas_with_a_sync_node(serve, connect, checkpointer, schema):
    model = ScriptedModel(["First reply", "Second reply"])

    def answer(state):
        messages = state["messages"] if isinstance(state, dict) else state.messages
        update = [*(messages if schema is PlainState else []), model.invoke(messages)]
        return schema(messages=update)

    await two_turns(serve, connect, chain(answer, state=schema, checkpointer=checkpointer))
    assert contents(model.seen[1]) == CONVERSATION


async def test_tuples_kept_as_they_are(serve, connect, checkpointer):
    replies = iter(["First reply", "Second reply"])

    def answer(state):
        return {"messages": [("ai", next(replies))]}

    await two_turns(serve, connect, chain(answer, state=AddingState, checkpointer=checkpointer))


async def test_entrypoint_that_takes_a_list(serve, connect, checkpointer):
    model = ScriptedModel(["First reply", "Second reply"])

    @task
    def answer(messages):
        return model.invoke(messages)

    @entrypoint(checkpointer=checkpointer)
    def workflow(messages: list[BaseMessage], *, previous=None):
        messages = add_messages(previous or [], messages)
        reply = answer(messages).result()
        return entrypoint.final(value=reply, save=[*messages, reply])

    await two_turns(serve, connect, workflow)
    assert contents(model.seen[1]) == CONVERSATION


async def test_entrypoint_that_takes_a_dict(serve, connect, checkpointer):
    replies = iter(["First reply", "Second reply"])

    @entrypoint(checkpointer=checkpointer)
    async def workflow(state: dict, *, previous=None):
        return {
            "messages": [*(previous or {}).get("messages", []), *state["messages"], AIMessage(next(replies))]
        }

    await two_turns(serve, connect, workflow)


@pytest.mark.parametrize("result", [None, 42, "private", ["a", ("b", "c")]])
async def test_an_entrypoints_other_results_are_not_shown(run, result):
    @entrypoint()
    async def workflow(state):
        return result

    turn = await run(workflow)
    assert (turn.transcript, turn.outcome) == ([("user", "Hello")], {"type": "success"})


@entrypoint()
def takes_text(topic: str):
    return topic


def bare_list_graph():
    return (
        StateGraph(Annotated[list, operator.add]).add_node("n", lambda _: []).add_edge(START, "n").compile()
    )


def remote():
    return RemoteGraph("agent", url="http://127.0.0.1:1")


@pytest.mark.parametrize(
    ("build", "fix"),
    [
        (lambda: StateGraph(MessagesState), r"graph\.compile\(\)"),
        (lambda: RunnableLambda(str), r"StateGraph\.compile\(\)"),
        (remote, "node of a local graph"),
        (lambda: chat(None, checkpointer=True), "InMemorySaver"),
        (lambda: chat(None, checkpointer=SqliteSaver(sqlite3.connect(":memory:"))), "AsyncSqliteSaver"),
        (bare_list_graph, "MessagesState"),
        (lambda: takes_text, "list of messages"),
    ],
)
def test_refused_at_wrap_time_with_the_fix(build, fix):
    with pytest.raises(TypeError, match=fix):
        create_app(build())


def test_bad_options_are_named():
    with pytest.raises(TypeError, match="shared_states"):
        create_app(chat(None), shared_states=["a"])
    with pytest.raises(ValueError, match=r"Limits\.idle_time"):
        Limits(idle_time=0)


async def test_run_started_is_out_before_the_graph_works():
    ran = asyncio.Event()

    async def work(state):
        ran.set()

    events = GraphAdapter(chain(work)).stream(run_input())
    assert (await anext(events)).type == "RUN_STARTED"
    assert not ran.is_set()
    assert [event.type async for event in events][:2] == ["STEP_STARTED", "STEP_FINISHED"]
    assert ran.is_set()


async def test_a_node_that_times_out_leaves_nothing_open(run):
    model = ScriptedModel([["Slow", 600.0]], callbacks=[OutOfTime("Slow")])

    async def speak(state):
        await model.ainvoke("?")

    turn = await run(
        StateGraph(MessagesState).add_node(speak, timeout=TIMEOUT).add_edge(START, "speak").compile()
    )
    assert turn.events[-1]["metadata"] == {"retryable": True}
    assert turn.messages[1]["metadata"]["status"] == "incomplete"


@pytest.mark.parametrize("own_config", [{}, {"recursion_limit": 40}])
async def test_the_recursion_limit_is_the_one_that_invoke_uses(own_config):
    limits = []

    class State(MessagesState):
        left: RemainingSteps

    def look(state):
        limits.append(state["left"])

    graph = chain(look, state=State).with_config(own_config)
    await graph.ainvoke({"messages": []})
    await collect(graph, "Hi")
    assert limits[0] == limits[1]


async def test_a_tool_node_with_a_fallback(run, checkpointer):
    @tool
    def book() -> str:
        """Fail."""
        raise RuntimeError

    def apologise(state):
        return {"messages": [ToolMessage("Sold out", tool_call_id="c")]}

    builder = StateGraph(MessagesState).add_node("ask", speaker(ScriptedModel([call("book", id="c")])))
    builder.add_node("tools", ToolNode([book]).with_fallbacks([RunnableLambda(apologise)]))
    builder.add_edge(START, "ask").add_edge("ask", "tools")
    turn = await run(builder.compile(checkpointer=checkpointer))
    assert (turn.outcome, turn.transcript[-1]) == ({"type": "success"}, ("tool", "Sold out"))
