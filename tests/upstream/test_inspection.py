"""Pins what is read from a compiled graph's undocumented attributes."""

import operator
import sqlite3
from typing import Annotated, TypedDict

from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.func import entrypoint
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.managed import IsLastStep, RemainingSteps

from agui_langgraph.testing import ScriptedModel
from agui_langgraph.upstream import inspection
from tests.graphs import chain


class State(MessagesState):
    notes: Annotated[list, operator.add]
    title: str
    is_last: IsLastStep


class Title(TypedDict):
    title: str


def test_schemas_and_reducers():
    builder = StateGraph(State, input_schema=MessagesState, output_schema=Title)
    graph = builder.add_node("idle", lambda state: {}).add_edge(START, "idle").compile()
    schemas = inspection.schemas_of(graph)
    assert (schemas.state, schemas.input_keys, schemas.output_keys) == (State, ("messages",), ("title",))
    assert schemas.state_keys == {"messages", "notes", "title"}
    assert {key for key in schemas.state_keys if inspection.has_reducer(graph, key)} == {"messages", "notes"}
    assert {key for key in schemas.state_keys if inspection.adds_messages(graph, key)} == {"messages"}
    assert graph.get_name() == inspection.UNNAMED
    assert set(inspection.AGENT_ROUTING_KEYS) <= create_agent(ScriptedModel([])).channels.keys()


def test_an_entrypoints_input():
    @entrypoint()
    def titled(wanted: Title):
        return wanted

    assert (inspection.schemas_of(titled), inspection.entrypoint_input(titled)) == (None, Title)


def test_the_recursion_limit_is_that_of_invoke():
    seen = []

    class Counting(MessagesState):
        left: RemainingSteps

    def note(state):
        seen.append(state["left"] + 1)

    graph = chain(note, state=Counting)
    graph.invoke({"messages": []})
    assert seen == [inspection.recursion_limit(graph)]


def test_a_sync_checkpointer_is_told_from_an_async_one():
    savers = [SqliteSaver(sqlite3.connect(":memory:")), InMemorySaver()]
    assert [inspection.is_sync_only(saver) for saver in savers] == [True, False]
