"""`ui.mount` and its handle, progress and status, through the real client."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import pytest
from langchain.agents import create_agent
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.types import interrupt
from pydantic import BaseModel, Field, model_validator

from agui_langgraph import create_app, ui
from agui_langgraph.testing import ScriptedModel, call, collect
from tests.graphs import chain, parallel, speaker
from tests.support import VERSIONS, eventually, http_client, open_stream, run_input, serving
from tests.ui.support import (
    Table,
    answers,
    assert_history_matches,
    components,
    custom,
    history,
    own_metadata,
    summary,
)


def fill(state):
    table = ui.mount("table", {"title": "Load", "rows": []})
    table.append("/rows", ["web-1", 0.43])
    table.append("/title", ", last")
    table.append("/title", " hour")
    table.patch("/rows/0/1", 0.5)
    table.patch("/rows/-", ["web-2", 1])


async def fill_async(state):
    fill(state)


FILLED = ("table", {"title": "Load, last hour", "rows": [["web-1", 0.5], ["web-2", 1]]}, "done")


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("node", [fill, fill_async])
async def test_a_component_grows_and_is_done(client_of, node, version):
    client = await client_of(node, version=version, components={"table": Table})
    turn = await client.run("Hi")
    assert summary(turn.messages) == [FILLED]
    assert turn.of_type("ACTIVITY_SNAPSHOT")[0]["content"] == {"title": "Load", "rows": []}
    assert not turn.of_type("MESSAGES_SNAPSHOT")
    await assert_history_matches(client)


async def test_the_graph_works_unserved():
    def everything(state):
        fill(state)
        card = ui.mount("card", parent="anything")
        ui.progress("Writing", done=1, total=2)
        ui.status("Planning")
        ui.rollback(card)
        card.fail("No")
        card.unmount()
        return {"messages": [("ai", repr(ui.action()))]}

    graph = chain(everything)
    assert graph.invoke({"messages": []})["messages"][0].text == "None"
    events = [event["event"] async for event in graph.astream_events({"messages": []})]
    assert "on_custom_event" not in events


@pytest.mark.parametrize("is_sync", [True, False])
async def test_order_against_text_and_tools_is_kept(client_of, is_sync):
    def body():
        ui.status("Looking")
        ui.mount("card", {"text": ""}).append("/text", "found")
        ui.progress("Writing", done=4096, total=65536)
        return "seen"

    async def async_body():
        return body()

    look = tool("look", description="Look.")(body if is_sync else async_body)
    model = ScriptedModel([call("look", id="c1", text="Before"), "After"])
    turn = await (await client_of(create_agent(model, [look], name="scout"))).run("Hi")
    kinds = (
        "TEXT_MESSAGE_CONTENT",
        "TOOL_CALL_END",
        "CUSTOM",
        "ACTIVITY_SNAPSHOT",
        "ACTIVITY_DELTA",
        "TOOL_CALL_RESULT",
    )
    assert [event["type"] for event in turn.of_type(*kinds)] == [
        kinds[n] for n in (0, 1, 2, 3, 4, 2, 4, 5, 0)
    ]
    assert custom(turn, "agui.status") == [{"message": "Looking"}]
    assert custom(turn, "agui.progress") == [
        {"message": "Writing", "done": 4096, "total": 65536, "toolCallId": "c1"}
    ]
    assert own_metadata(components(turn.messages)[0]) == {
        "agentId": "scout",
        "toolCallId": "c1",
        "status": "done",
    }


async def test_values_are_copied_at_the_call(client_of):
    async def work(state):
        props, row = {"rows": []}, [1]
        table = ui.mount("table", props)
        table.append("/rows", row)
        row.append(2)
        props["rows"].append("never")
        table.append("/rows/0", {float("nan")})

    turn = await (await client_of(work)).run("Hi")
    assert summary(turn.messages) == [("table", {"rows": [[1, [None]]]}, "done")]


@pytest.mark.parametrize(
    ("method", "path", "value", "error", "words"),
    [
        ("patch", "title", 1, ValueError, "not a JSON Pointer"),
        ("patch", "/a~2", 1, ValueError, "not a JSON Pointer"),
        ("patch", "/no/where", 1, ValueError, "'no' is not there"),
        ("patch", "/rows/1", 1, ValueError, "'1' is not there"),
        ("patch", "/rows/00", 1, ValueError, "'00' is not there"),
        ("patch", "/rows/-1", 1, ValueError, "'-1' is not there"),
        ("patch", "/title/0", 1, ValueError, "'0' is not there"),
        ("patch", "/__proto__", {}, ValueError, "Browsers refuse"),
        ("patch", "", [], TypeError, "Props are a dict"),
        ("append", "/missing", 1, ValueError, "'missing' is not there"),
        ("append", "/rows/0", 1, TypeError, "not a list or a string"),
        ("append", "/title", 1, TypeError, "append a string"),
    ],
)
def test_a_bad_path_raises_at_the_call(method, path, value, error, words):
    with pytest.raises(error, match=words):
        getattr(ui.mount("table", {"title": "Load", "rows": [1]}), method)(path, value)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: ui.mount("agui.removed"), "cannot be empty or start with"),
        (lambda: ui.mount("card", ["text"]), "Props are a dict"),
        (lambda: ui.mount("card", id=7), "id must be a string"),
        (lambda: ui.mount("card", id=""), "id cannot be empty"),
        (lambda: ui.mount("card").fail(OSError("secret")), "reason must be a string"),
        (lambda: ui.progress("Writing", done="half"), "finite numbers"),
        (lambda: ui.progress("Writing", total=float("inf")), "finite numbers"),
        (lambda: ui.tool("a table", Table), "A model cannot call"),
        (lambda: ui.tool("table", dict), "pydantic model class"),
    ],
)
def test_other_mistakes_raise_too(mistake, words):
    with pytest.raises((TypeError, ValueError), match=words):
        mistake()


async def test_unmounting_takes_the_children(client_of):
    def work(state):
        if len(state["messages"]) == 1:
            child = ui.mount("card", id="child", parent=ui.mount("card", id="top"))
            ui.mount("text", id="leaf", parent=child)
            ui.mount("text", id="other")
        else:
            top = ui.mount("card", id="top")
            top.unmount()
            top.patch("/late", 1)
            ui.mount("text", id="orphan", parent=top)

    client = await client_of(work)
    tree = {m["id"]: m["metadata"].get("parentId") for m in components((await client.run("One")).messages)}
    assert tree == {"top": None, "child": "top", "leaf": "child", "other": None}
    assert [m["id"] for m in components((await client.run("Two")).messages)] == ["other"]
    await assert_history_matches(client)


async def test_a_parent_must_be_mounted_and_not_inside(client_of):
    def work(state):
        ui.mount("card", id="lost", parent="typo")
        ui.mount("card", id="b", parent=ui.mount("card", id="a"))
        ui.mount("card", id="a", parent="b")

    turn = await (await client_of(work)).run("Hi")
    assert [m["metadata"].get("reason") for m in components(turn.messages)] == [
        "Its parent 'typo' is not mounted.",
        "It cannot be inside 'b', which is inside it.",
        None,
    ]


async def test_an_id_is_replaced_in_place_and_its_old_handle_goes_dead(client_of):
    def work(state):
        old = ui.mount("table", {"rows": []}, id="board")
        new = ui.mount("card", {"turn": len(state["messages"])}, id="board")
        old.append("/rows", 1)
        old.unmount()
        if len(state["messages"]) == 1:
            new.fail("The source timed out")
            new.patch("/turn", "ignored")

    client = await client_of(work, speaker(ScriptedModel(["First", "Second"])))
    turn = await client.run("One")
    assert summary(turn.messages) == [("card", {"turn": 1}, "failed")]
    assert turn.messages[1]["metadata"]["reason"] == "The source timed out"
    turn = await client.run("Two")
    assert [content for _, content in turn.transcript] == ["One", {"turn": 3}, "First", "Two", "Second"]
    assert own_metadata(turn.messages[1]) == {"agentId": "LangGraph", "status": "done", "reason": None}
    await assert_history_matches(client)


async def test_an_id_cannot_take_a_messages_place(client_of):
    def work(state):
        for number, message in enumerate([*state["messages"], state["messages"][0]]):
            ui.mount("card", {"n": 0}, id=message.id).patch("/n", number)

    turn = await (await client_of(speaker(ScriptedModel(["Hello"])), work)).run("Hi")
    assert [content for _, content in turn.transcript] == ["Hi", "Hello", {"n": 2}, {"n": 1}]


@pytest.mark.parametrize("given_id", [None, "mine"])
async def test_a_node_that_resumes_makes_no_twin(client_of, given_id):
    def ask(state):
        card = ui.mount("card", {"answer": None}, id=given_id)
        card.patch("/answer", interrupt("Well?"))

    client = await client_of(ask)
    asked = await client.run("Hi")
    assert summary(asked.messages) == [("card", {"answer": None}, "done")]
    turn = await client.run(None, resume=answers(asked, "yes"))
    assert summary(turn.messages) == [("card", {"answer": "yes"}, "done")]
    assert turn.messages[1]["id"] == asked.messages[1]["id"]
    assert len(components((await client.run("Again")).messages)) == (1 if given_id else 2)


async def test_what_a_resumed_node_does_not_show_again_goes(client_of):
    counts = iter([2, 1])

    def ask(state):
        for number in range(next(counts)):
            ui.mount("card", {"number": number})
        interrupt("Well?")

    client = await client_of(ask)
    turn = await client.run(None, resume=answers(await client.run("Hi"), "yes"))
    assert summary(turn.messages) == [("card", {"number": 0}, "done")]


async def test_history_has_components_in_place_after_a_restart(connect, tmp_path):
    def graph(saver):
        model = ScriptedModel(lambda messages: f"Reply to {len(messages)}")
        return chain(fill, speaker(model), checkpointer=saver)

    async with (
        AsyncSqliteSaver.from_conn_string(str(tmp_path / "db")) as saver,
        serving(create_app(graph(saver))) as url,
    ):
        client = await connect(url)
        await client.run("One")
        before = await client.run("Two")
    assert [role for role, _ in before.transcript] == ["user", "activity", "assistant"] * 2
    async with (
        AsyncSqliteSaver.from_conn_string(str(tmp_path / "db")) as saver,
        serving(create_app(graph(saver))) as url,
    ):
        after = await (await connect(url, thread_id=client.thread_id)).run(None)
    assert after.transcript == before.transcript
    assert components(after.messages) == components(before.messages)


async def test_an_error_leaves_only_the_unfinished_marked(client_of):
    def crash(state):
        ui.mount("log", {"text": "x" * 5000}).append("/text", "end")
        raise RuntimeError

    client = await client_of(fill, crash)
    turn = await client.run("Hi")
    assert summary(turn.messages) == [FILLED, ("log", {"text": "x" * 5000 + "end"}, "incomplete")]
    await assert_history_matches(client)


async def test_a_stop_leaves_the_unfinished_marked(client_of):
    async def hang(state):
        ui.mount("card", {})
        await asyncio.Event().wait()

    client = await client_of(hang)
    await client.run("Hi", abort_after="ACTIVITY_SNAPSHOT")

    async def is_stored_as_incomplete():
        return summary(await history(client)) == [("card", {}, "incomplete")]

    await eventually(is_stored_as_incomplete)


async def test_a_stop_reaches_a_sync_loop_at_its_next_call(client_of):
    left, give_up = threading.Event(), threading.Event()

    def loop(state):
        try:
            while not give_up.wait(0.01):
                ui.progress("Writing")
        finally:
            left.set()

    try:
        await (await client_of(loop)).run("Hi", abort_after="CUSTOM")
        await eventually(left.is_set)
    finally:
        give_up.set()


async def test_a_handle_outlives_its_helper_and_its_node(client_of):
    handles = []

    def begin(state):
        table = RunnableLambda(lambda _: ui.mount("table", {"rows": []})).invoke(None)
        table.append("/rows", ["a", 1])
        table.patch("/title", "Load")
        handles.append(table)

    def go_on(state):
        handles[0].append("/rows", ["b", 2])

    turn = await (await client_of(begin, go_on, components={"table": Table})).run("Hi")
    statuses = [
        event["metadata"]["status"] for event in turn.of_type("ACTIVITY_DELTA") if "metadata" in event
    ]
    assert statuses == ["done", "streaming", "done"]
    assert turn.messages[1]["content"] == {"title": "Load", "rows": [["a", 1], ["b", 2]]}


async def test_plain_threads_can_share_a_handle(client_of):
    def work(state):
        table = ui.mount("table", {"rows": []})
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda number: table.append("/rows", number), range(200)))

    turn = await (await client_of(work)).run("Hi")
    assert sorted(turn.messages[1]["content"]["rows"]) == list(range(200))


async def test_parallel_and_nested_agents_keep_their_own(client_of):
    def card(state):
        ui.mount("card")

    def hidden(state):
        chain(card).with_config(tags=["nostream"]).invoke(state)

    turn = await (await client_of(parallel(left=chain(card), right=chain(card), hidden=hidden))).run("Hi")
    agents = {event["subagentRunId"]: event["name"] for event in turn.of_type("SUBAGENT_STARTED")}
    owners = {m["metadata"]["agentId"]: agents.get(m.get("subagentRunId")) for m in components(turn.messages)}
    assert owners == {"left": "left", "right": "right", "hidden": None}


class Circle(BaseModel):
    kind: Literal["circle"]
    radius: float


class Label(BaseModel):
    kind: Literal["label"]
    text: str = Field(min_length=3)
    radius: None = None


class Picture(BaseModel):
    shapes: list[Circle | Label]
    caption: str = Field(alias="Caption")

    @model_validator(mode="before")
    @classmethod
    def needs_caption(cls, data):
        data["Caption"]
        return data


async def test_props_may_be_unfinished_while_they_grow(client_of):
    def work(state):
        picture = ui.mount("picture", {"shapes": [{"radius": 1}]})
        picture.patch("/Caption", "Two shapes")
        picture.append("/shapes", {"kind": "la", "text": ""})
        picture.append("/shapes/1/kind", "bel")
        picture.append("/shapes/1/text", "Hello")
        picture.patch("/shapes/0/kind", "circle")
        ui.mount("picture", Picture(shapes=[], Caption="From a model"))

    turn = await (await client_of(work, components={"picture": Picture})).run("Hi")
    assert [status for _, _, status in summary(turn.messages)] == ["done", "done"]


@pytest.mark.parametrize(
    ("name", "props", "row", "kept", "reason"),
    [
        ("table", {"title": 7, "rows": []}, ["a", 1], {}, "title: Input should be a valid string"),
        ("table", {"rows": []}, ["a", "much"], {"rows": []}, "rows.0.1: Input should be a valid number"),
        ("table", {"rows": []}, ["a", 1], {"rows": [["a", 1]]}, "title: Field required"),
        ("tabel", {"rows": []}, ["a", 1], {}, "'tabel' is not in the components option."),
        ("picture", {"Caption": "", "rows": [], "shapes": [{"radius": []}]}, 1, {}, "shapes.0.Circle.radius"),
        ("picture", {"rows": []}, 1, {"rows": [1]}, "Something went wrong"),
    ],
)
async def test_bad_props_fail_that_component_only(client_of, name, props, row, kept, reason):
    def work(state):
        ui.mount(name, props).append("/rows", row)

    turn = await (await client_of(work, fill, components={"table": Table, "picture": Picture})).run("Hi")
    assert summary(turn.messages) == [(name, kept, "failed"), FILLED]
    assert turn.messages[1]["metadata"]["reason"].startswith(reason)
    assert turn.outcome == {"type": "success"}


async def test_props_too_large_for_a_client_fail_that_component(client_of):
    def work(state):
        ui.mount("log", {"text": "x" * 11_000_000})
        ui.mount("log", {"lines": []}).append("/lines", "x" * 11_000_000)

    turn = await (await client_of(work)).run("Hi")
    assert summary(turn.messages) == [("log", {}, "failed"), ("log", {"lines": []}, "failed")]
    assert turn.messages[1]["metadata"]["reason"] == "Its props are larger than 8 MB."


async def test_capabilities_list_the_schemas(serve):
    url = await serve(create_app(chain(fill), components={"table": Table}))
    async with http_client() as http:
        listed = (await http.get(f"{url}capabilities")).json()["custom"]["components"]
    assert listed == {"table": Table.model_json_schema()}


async def test_many_rows_cost_linear_bytes_and_checks(client_of):
    checked = []

    class Counted(Table):
        @model_validator(mode="after")
        def count(self):
            checked.append(len(self.rows))
            return self

    def work(state):
        table = ui.mount("table", {"title": "Load", "rows": []})
        for number in range(10_000):
            table.append("/rows", [f"web-{number}", 0.5])

    turn = await (await client_of(work, components={"table": Counted})).run("Hi")
    assert turn.messages[1]["content"]["rows"] == [[f"web-{number}", 0.5] for number in range(10_000)]
    assert sum(len(event["patch"]) for event in turn.of_type("ACTIVITY_DELTA")) == 10_000
    assert len(turn.of_type("ACTIVITY_SNAPSHOT", "MESSAGES_SNAPSHOT")) == 1
    assert sum(checked) < 40 * 10_000


async def test_a_long_string_costs_linear_bytes():
    async def work(state):
        log = ui.mount("log", {"text": "", "lines": 0})
        for number in range(5000):
            log.append("/text", "twenty letters here\n")
            log.patch("/lines", number + 1)

    run = await collect(chain(work, checkpointer=InMemorySaver()), "Hi")
    assert run.messages[1]["content"] == {"text": "twenty letters here\n" * 5000, "lines": 5000}
    sent = [op["value"] for event in run.events for op in event.get("patch", ()) if op["path"] == "/text"]
    assert len(json.dumps(sent)) < 20 * 100_000


async def test_held_text_goes_out_during_a_pause(serve):
    seen = threading.Event()

    def work(state):
        ui.mount("log", {"text": "x" * 1000}).append("/text", "!")
        assert seen.wait(30)

    async with open_stream(await serve(create_app(chain(work))), run_input("Hi")) as stream:
        await stream.until("ACTIVITY_DELTA")
        seen.set()
        assert stream.events[-1]["patch"] == [{"op": "replace", "path": "/text", "value": "x" * 1000 + "!"}]
        await stream.finish()
    assert stream.events[-1]["type"] == "RUN_FINISHED"
