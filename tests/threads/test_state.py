import asyncio
import math
import operator
from datetime import date
from typing import Annotated, Any, TypedDict

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from pydantic import BaseModel, Field

from agui_langgraph import GraphAdapter, create_app
from agui_langgraph.protocol.jsonable import encode, jsonable
from agui_langgraph.testing import ScriptedModel, collect
from tests.graphs import chain, parallel, speaker


class State(MessagesState):
    log: Annotated[list, operator.add]
    total: Annotated[int | None, lambda old, new: (old or 0) + new]
    theme: str
    credit: int
    secret: str


def first(state):
    return {"log": ["x"], "secret": "hunter2", "credit": state.get("credit", 10) - 1}


def second(state):
    return {"log": ["y"]}


def graph():
    return chain(first, second, speaker(ScriptedModel(lambda _: "Ok")), state=State)


OPTIONS = {"shared_state": ["log", "theme", "total"], "readonly_state": ["credit"]}


async def test_an_echo_is_not_a_write(site):
    app = await site(graph(), **OPTIONS)
    turns = [await app.run(text) for text in "abc"]
    assert [len(turn.state["log"]) for turn in turns] == [2, 4, 6]
    assert turns[-1].state.keys() == {"log", "credit"}
    assert not any(turn.of_type("STATE_SNAPSHOT") for turn in turns)
    assert [event["delta"] for event in turns[-1].of_type("STATE_DELTA")] == [
        [{"op": "add", "path": "/log/4", "value": "x"}, {"op": "replace", "path": "/credit", "value": 7}],
        [{"op": "add", "path": "/log/5", "value": "y"}],
    ]
    order = [e.get("stepName", "delta") for e in turns[0].of_type("STEP_STARTED", "STATE_DELTA")]
    assert order[-5:] == ["first", "delta", "second", "delta", "speak"]


async def test_a_changed_value_replaces(site):
    app = await site(graph(), **OPTIONS)
    await app.run("a")
    for total in (5, 3):
        app.client.state |= {"log": ["mine"], "total": total}
        turn = await app.run("b")
        assert (turn.state["log"], turn.state["total"]) == (["mine", "x", "y"], total)
    assert (await app.values())["total"] == 3


async def test_putting_a_large_list_in_another_order_is_a_write(site):
    app = await site(graph(), **OPTIONS)
    app.client.state = {"log": [f"Item {number}" for number in range(10_000)]}
    await app.run("a")
    backwards = app.client.state["log"][::-1]
    app.client.state |= {"log": backwards}
    await app.run("b")
    assert (await app.values())["log"] == [*backwards, "x", "y"]


async def test_only_shared_keys_can_be_written(site, caplog):
    app = await site(graph(), **OPTIONS)
    app.client.state = {"theme": "dark", "credit": 1000, "secret": "mine", "bad\nkey": 1}
    props = {"credit": 1000, "configurable": {"thread_id": "other"}, "node_name": "first"}
    turn = await app.run("a", forwarded_props=props)
    assert turn.state == {"theme": "dark", "credit": 9, "log": ["x", "y"], "secret": "mine", "bad\nkey": 1}
    assert (await app.values())["secret"] == "hunter2"
    [line] = [record.message for record in caplog.records if record.name == "agui_langgraph"]
    assert "shared_state" in line
    assert "'secret', 'bad\\nkey'" in line


@pytest.mark.parametrize("keeps_messages", [True, False])
async def test_a_stale_client_does_not_undo_newer_state(site, keeps_messages):
    app = await site(graph(), **OPTIONS)
    await app.run("a")
    stale = app.new_tab(messages=app.client.messages if keeps_messages else [], state=app.client.state)
    app.client.state = {**app.client.state, "total": 1}
    await app.run()  # a run that adds no user message
    stale.state = {**stale.state, "theme": "dark"}
    turn = await app.run("b", tab=stale)
    assert turn.state == {"log": ["x", "y"] * 3, "credit": 7, "theme": "dark", "total": 1}


async def test_an_echo_does_not_undo_a_change_made_outside(site):
    app = await site(graph(), **OPTIONS)
    await app.run("a")
    await app.graph.aupdate_state(app.config, {"log": ["admin"]})
    assert (await app.run("b")).state["log"] == ["x", "y", "admin", "x", "y"]


async def test_a_client_that_lost_the_run_echoes_a_value_from_its_middle(site):
    async def stall(state):
        if [message.text for message in state["messages"] if message.type == "human"] == ["a"]:
            await asyncio.sleep(60)

    app = await site(
        chain(first, second, speaker(ScriptedModel(lambda _: "Ok")), stall, state=State), **OPTIONS
    )
    await app.run("a", abort_after="Ok")
    app.client.state["log"] = ["x"]
    assert (await app.run("b")).state["log"] == ["x", "y", "x", "y"]


async def test_a_current_client_may_go_back_to_an_older_value(site):
    app = await site(graph(), **OPTIONS)
    await app.run("a")
    await app.run("b")
    app.client.state["log"] = ["x", "y"]
    assert len((await app.run("c")).state["log"]) == 4


async def test_a_new_tabs_defaults_do_not_overwrite_the_thread(site):
    app = await site(graph(), **OPTIONS)
    await app.run("a")
    assert (await app.run(tab=app.new_tab(state={"log": []}))).state == {"log": ["x", "y"], "credit": 9}


async def test_without_a_checkpointer_the_client_holds_shared_state(serve, connect):
    client = await connect(await serve(create_app(graph(), **OPTIONS)))
    turns = [await client.run(text) for text in "abc"]
    assert [(len(turn.state["log"]), turn.state["credit"]) for turn in turns] == [(2, 9), (4, 9), (6, 9)]


class Recipe(BaseModel):
    title: str


class Kitchen(BaseModel):
    recipe: Recipe | None = None
    shout: str = ""


def cook(state):
    return {"shout": state.recipe.title.upper()}


async def test_a_graph_with_no_messages(site):
    app = await site(chain(cook, state=Kitchen), shared_state=["recipe"], readonly_state=["shout"])
    for title in ("soup", "pie", "soup"):
        app.client.state["recipe"] = {"title": title}
        assert (await app.run()).state == {"recipe": {"title": title}, "shout": title.upper()}
    assert (await app.run(tab=app.new_tab())).state["shout"] == "SOUP"
    app.client.state["recipe"] = {"title": 7}
    assert (await app.refused())["field"] == "state.recipe.title"


async def test_a_subgraphs_state_is_not_sent(site):
    class Inner(TypedDict):
        theme: str
        secret: str

    def private(state):
        return {"theme": "hunter2"}

    async def call_inner(state):
        await chain(private, state=Inner).ainvoke({})

    app = await site(parallel(state=State, outer=call_inner), **OPTIONS)
    assert "hunter2" not in str((await app.run("a")).events)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"shared_state": ["thme"]}, "'thme'.*'theme'"),
        ({"readonly_state": ["nope"]}, "readonly_state names 'nope'"),
        ({"shared_state": "log"}, r"\['log'\]"),
        ({"shared_state": ["messages"]}, "transcript"),
        ({"shared_state": ["log"], "readonly_state": ["log"]}, "both"),
        ({"shared_state": ["theme"]}, "input schema"),
    ],
)
def test_bad_keys_fail_at_wrap_time(options, cause):
    narrow = StateGraph(State, input_schema=MessagesState).add_node(first).add_edge(START, "first").compile()
    with pytest.raises((TypeError, ValueError), match=cause):
        create_app(narrow, **options)


class Document(TypedDict):
    value: Any


values = st.recursive(
    st.sampled_from([None, True, False, 0, 1, "", "a"]),
    lambda inner: (
        st.lists(inner, max_size=12) | st.dictionaries(st.sampled_from(["a", "b/c", "~", "", "-"]), inner)
    ),
)


@given(st.lists(values, min_size=2, max_size=8))
async def test_deltas_take_the_client_through_any_values(steps):
    builder = StateGraph(Document).add_sequence(
        [(f"n{n}", lambda _, v=v: {"value": v}) for n, v in enumerate(steps)]
    )
    run = await collect(GraphAdapter(builder.add_edge(START, "n0").compile(), readonly_state=["value"]))
    assert run.outcome == "success"
    assert encode(sorted_keys(run.state)) == encode(sorted_keys({"value": steps[-1]}))


odd_items = st.sampled_from([True, 1, 1.0, (1,), [1], {1: 2}, {"1": 2}, math.nan, b"x", "\ud800", date.min])


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 2), st.lists(odd_items)), max_size=6))
async def test_edits_of_a_long_list_reach_the_client_as_json(edits):
    steps = [[1] * 100]
    for start, dropped, added in edits:
        steps.append([*steps[-1][:start], *added, *steps[-1][start + dropped :]])
    builder = StateGraph(Document).add_sequence(
        [(f"n{n}", lambda _, v=v: {"value": {"items": v}}) for n, v in enumerate(steps)]
    )
    run = await collect(GraphAdapter(builder.add_edge(START, "n0").compile(), readonly_state=["value"]))
    assert encode(run.state) == encode({"value": {"items": jsonable(steps[-1])}})


@pytest.mark.parametrize(
    ("new", "operations"),
    [(range(2, 102), 4), (range(-1, 100), 1), ([*range(50), *range(51, 100)], 1), (range(100, 0, -1), 1)],
)
async def test_usual_list_changes_are_small_patches(new, operations):
    def change(state):
        return {"value": list(new)}

    adapter = GraphAdapter(chain(change, state=Document), shared_state=["value"])
    run = await collect(adapter, state={"value": list(range(100))})
    assert run.state == {"value": list(new)}
    assert [len(event["delta"]) for event in run.events if event["type"] == "STATE_DELTA"] == [operations]


def sorted_keys(value):
    if isinstance(value, dict):
        return {key: sorted_keys(value[key]) for key in sorted(value)}
    return [sorted_keys(item) for item in value] if isinstance(value, list) else value


async def test_a_model_with_aliases_can_be_edited_as_it_was_sent(site):
    class Todo(BaseModel):
        due_day: int = Field(alias="dueDay")

    class Planning(MessagesState):
        todos: list[Todo]

    seen = []

    def plan(state):
        seen.append([todo.due_day for todo in state.get("todos", ())])
        return {"todos": [Todo(dueDay=1)]}

    app = await site(chain(plan, state=Planning), shared_state=["todos"])
    await app.run("a")
    app.client.state["todos"][0]["due_day"] = 2
    await app.run("b")
    assert seen == [[], [2]]


async def test_a_missing_required_field_fails_only_that_turn(site):
    class Session(BaseModel):
        messages: Annotated[list, add_messages] = []
        room: str

    def answer(state):
        return {"messages": [("ai", f"{len(state.messages)} in {state.room}")]}

    app = await site(chain(answer, state=Session), shared_state=["room"])
    assert (await app.run("a")).events[-1]["type"] == "RUN_ERROR"
    assert [message["content"] for message in (await app.thread())["messages"]] == ["a"]
    app.client.state["room"] = "hall"
    assert [text for _, text in (await app.run("b")).transcript] == ["a", "b", "2 in hall"]
