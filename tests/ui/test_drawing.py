"""A model that draws with `ui.tool`."""

import json

import jsonpatch
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonpointer import resolve_pointer
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ModelRetryMiddleware
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel, Field

from agui_langgraph import GraphAdapter, ui
from agui_langgraph.testing import ScriptedModel, call, collect
from agui_langgraph.translate.partial_json import PartialObject
from tests.ui.support import Table, answers, assert_history_matches, components, summary

PROPS = {"title": "Load", "rows": [["web-1", 0.4375], ["web-2", 1234567.5], ["wéb-😀", 3.25]]}
DECLARED = {"table": Table}


def artist(*replies, middleware=(), tools=None, **model_options):
    model = ScriptedModel(list(replies), **model_options)
    tools = tools or [ui.tool("table", Table)]
    return create_agent(model, tools, middleware=middleware, checkpointer=InMemorySaver())


def writing(arguments):
    fragment = {"index": 0, "id": "c", "name": "ui_draw_table", "args": arguments}
    return AIMessageChunk("", tool_call_chunks=[fragment])


async def test_the_table_fills_row_by_row_as_the_model_writes(client_of):
    client = await client_of(artist(call("ui_draw_table", PROPS), "There"), components=DECLARED)
    turn = await client.run("Hi")
    written, rows = "", []
    for event in turn.of_type("TOOL_CALL_ARGS", "ACTIVITY_DELTA"):
        written += event.get("delta", "")
        rows += [(op["value"], len(written)) for op in event.get("patch", ()) if op["path"] == "/rows/-"]
    assert [row for row, _ in rows] == PROPS["rows"]
    assert rows[0][1] < rows[1][1] < rows[2][1]
    assert summary(turn.messages) == [("table", PROPS, "done")]
    assert len(turn.of_type("ACTIVITY_SNAPSHOT")) == 1
    await assert_history_matches(client)


@pytest.mark.parametrize(("options", "declared"), [({"disable_streaming": True}, DECLARED), ({}, {})])
async def test_it_is_drawn_whole_when_it_cannot_stream(client_of, caplog, options, declared):
    client = await client_of(artist(call("ui_draw_table", PROPS), "There", **options), components=declared)
    assert summary((await client.run("Hi")).messages) == [("table", PROPS, "done")]
    assert ("Add 'table' to the components option" in caplog.text) == (not declared)


def test_the_tool_works_unserved():
    result = artist(call("ui_draw_table", PROPS), "There").invoke(
        {"messages": ["Hi"]}, {"configurable": {"thread_id": "t"}}
    )
    assert result["messages"][2].text == "The user now sees the table."


async def test_the_final_props_are_the_checked_ones(client_of):
    class Gauge(BaseModel):
        value: int = Field(alias="gaugeValue")
        config: str
        unit: str = "%"

    arguments = {"gaugeValue": "5", "config": "a", "html": "<script>", "action": "pay"}
    graph = artist(call("ui_draw_gauge", arguments), "There", tools=[ui.tool("gauge", Gauge)])
    turn = await (await client_of(graph, components={"gauge": Gauge})).run("Hi")
    assert summary(turn.messages) == [("gauge", {"gaugeValue": 5, "config": "a", "unit": "%"}, "done")]
    drawn = json.dumps(turn.of_type("ACTIVITY_SNAPSHOT", "ACTIVITY_DELTA"))
    assert "/gaugeValue" in drawn
    assert "html" not in drawn
    assert "pay" not in drawn


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        ({"title": "Load", "rows": [["a", "much"]]}, "rows.0.1: Input should"),
        ({"rows": [["a", 1]]}, "title: Field"),
    ],
)
async def test_bad_arguments_fail_the_component_and_the_model_is_told(client_of, bad, reason):
    model = ScriptedModel([call("ui_draw_table", bad), call("ui_draw_table", PROPS), "There"])
    turn = await (await client_of(create_agent(model, [ui.tool("table", Table)]), components=DECLARED)).run(
        "Hi"
    )
    failed, done = components(turn.messages)
    assert (failed["metadata"]["status"], done["metadata"]["status"]) == ("failed", "done")
    assert failed["metadata"]["reason"].startswith(reason)
    assert reason in model.seen[1][-1].text


async def test_a_model_cannot_draw_what_it_was_not_given(client_of):
    graph = artist(call("ui_draw_iframe", {"src": "x"}), call("ui_draw_other", PROPS), "Sorry")
    turn = await (await client_of(graph, components={**DECLARED, "other": Table})).run("Hi")
    assert [(name, status) for name, _, status in summary(turn.messages)] == [("other", "failed")]


@pytest.mark.parametrize(
    "arguments", ["[1]", '{"title": "Load", "rows": nonsense}', '{"rows": ' + "[" * 100 + "}"]
)
async def test_arguments_that_are_not_an_object_fail_the_component(arguments):
    run = await collect(GraphAdapter(artist([writing(arguments)], "Sorry"), components=DECLARED), "Hi")
    assert (run.outcome, summary(run.messages)[0][2]) == ("success", "failed")


async def test_a_drawing_cut_short_is_incomplete_or_retracted(client_of):
    broken = [writing('{"title": "Load", "rows": [["a", 1], ["b", 12'), ConnectionError()]
    turn = await (await client_of(artist(broken), components=DECLARED)).run("Hi")
    assert summary(turn.messages) == [("table", {"title": "Load", "rows": [["a", 1]]}, "incomplete")]

    retry = ModelRetryMiddleware(initial_delay=0)
    graph = artist(broken, call("ui_draw_table", PROPS, id="c"), "There", middleware=[retry])
    turn = await (await client_of(graph, components=DECLARED)).run("Hi")
    assert summary(turn.messages) == [("table", PROPS, "done")]


@pytest.mark.parametrize("approved", [True, False])
async def test_a_drawing_that_needs_approval(client_of, approved):
    approval = HumanInTheLoopMiddleware({"ui_draw_table": True})
    graph = artist(call("ui_draw_table", PROPS), "There", middleware=[approval])
    client = await client_of(graph, components=DECLARED)
    asked = await client.run("Hi")
    assert summary(asked.messages) == [("table", PROPS, "incomplete")]
    turn = await client.run(None, resume=answers(asked, {"approved": approved}))
    assert summary(turn.messages) == ([("table", PROPS, "done")] if approved else [])
    await assert_history_matches(client)


async def test_a_hidden_call_draws_nothing(client_of):
    hidden = artist(call("ui_draw_table", PROPS), "There", metadata={"emit-tool-calls": False})
    quiet = artist(call("ui_draw_table", PROPS), "There").with_config(tags=["nostream"])

    @tool
    async def think() -> str:
        """Think."""
        await quiet.ainvoke({"messages": ["Hi"]})
        return "thought"

    for graph in (hidden, artist(call("think"), "There", tools=[think])):
        turn = await (await client_of(graph, components=DECLARED)).run("Hi")
        assert turn.said[-1][1] == "There"
        assert "web-1" not in json.dumps(turn.events)


async def test_parallel_calls_draw_apart(client_of):
    other = {"title": "Other", "rows": [["db", 0.5]]}
    both = AIMessage("", tool_calls=[call("ui_draw_table", props).tool_calls[0] for props in (PROPS, other)])
    turn = await (await client_of(artist(both, "There"), components=DECLARED)).run("Hi")
    assert summary(turn.messages) == [("table", PROPS, "done"), ("table", other, "done")]


def states(text, size):
    """The object after each piece of its text."""
    parser, document = PartialObject(), {}
    for start in range(0, len(text), size):
        for edit in parser.feed(text[start : start + size]):
            operation = {"op": edit.op, "path": edit.path, "value": edit.value}
            if edit.op == "extend":
                operation |= {"op": "replace", "value": resolve_pointer(document, edit.path) + edit.value}
            document = jsonpatch.apply_patch(document, [operation])
        yield document


def is_beginning(part, whole):
    if isinstance(whole, dict):
        return all(is_beginning(value, whole[key]) for key, value in part.items())
    if isinstance(whole, list):
        return len(part) <= len(whole) and all(map(is_beginning, part, whole))
    return whole.startswith(part) if isinstance(whole, str) else part == whole


TEXT = st.text(max_size=8) | st.text('a"\\/~\n😀é', max_size=8)
KEYS = TEXT | st.just("-")
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | TEXT
    | st.just("é😀" * 200),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=12,
)


@settings(max_examples=150)
@given(
    st.dictionaries(KEYS, VALUES, max_size=4), st.integers(1, 40), st.booleans(), st.sampled_from([None, 2])
)
def test_partial_json_shows_only_beginnings_of_the_whole(value, size, escaped, indent):
    seen = list(states(json.dumps(value, ensure_ascii=escaped, indent=indent), size))
    assert seen[-1] == value
    assert all(is_beginning(state, value) for state in seen)


def test_a_long_item_fills_in_before_it_ends():
    text = json.dumps({"series": [{"points": list(range(500))}]})
    assert len([*states(text[:-100], 8)][-1]["series"][0]["points"]) > 400
