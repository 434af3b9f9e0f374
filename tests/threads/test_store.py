"""The record in the checkpointer: its size, its cache, and what a killed process or a bad write leaves."""

import asyncio
import operator
import sys
from typing import Annotated
from uuid import uuid4

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic import BaseModel

from agui_langgraph import ui
from agui_langgraph.protocol.jsonable import encode
from agui_langgraph.testing import ScriptedModel, call
from tests.graphs import chain, speaker
from tests.threads.killed_app import build
from tests.threads.moves import calls, quick
from tests.threads.tabs import Tab, said, worker


def record_parts(saver):
    pages = [
        saved
        for saved in saver.list(None)
        if "agui_langgraph." in saved.config["configurable"]["checkpoint_ns"]
    ]
    return [data for page in pages for _, _, data in page.pending_writes]


def say_ok(state):
    return {"messages": [AIMessage("ok")]}


async def test_the_record_is_at_most_twice_what_was_shown_and_2_kb_a_turn():
    def draw(state):
        ui.mount("card", {"text": uuid4().hex * 100})

    saver = InMemorySaver()
    graph = chain(draw, say_ok, checkpointer=saver)
    tab = Tab(worker(graph))
    for _ in range(40):
        await tab.intend("send", "q")
    messages = (await Tab(worker(graph)).read())["messages"]
    assert len(messages) == 120
    assert sum(map(len, record_parts(saver))) < len(encode(messages)) + 40 * 2000


async def test_a_component_that_grows_at_every_step_is_not_stored_again_each_time():
    class State(MessagesState):
        rows: Annotated[list, operator.add]

    def grow(state):
        rows = [*state["rows"], "x" * 1000]
        ui.mount("list", {"rows": rows}, id="list")
        return {"rows": rows[-1:]}

    builder = StateGraph(State).add_node(grow).add_edge(START, "grow")
    builder.add_conditional_edges("grow", lambda state: "grow" if len(state["rows"]) < 50 else "__end__")
    saver = InMemorySaver()
    tab = await Tab(worker(builder.compile(checkpointer=saver))).send("go")
    assert len((await tab.read())["messages"][1]["content"]["rows"]) == 50
    assert sum(map(len, record_parts(saver))) < 2 * 50_000


async def test_a_large_turn_is_split_to_fit_a_document_and_counts_only_when_whole():
    saver = InMemorySaver()
    graph = chain(say_ok, checkpointer=saver)
    image = [{"type": "image", "source": {"type": "data", "value": "A" * 9_000_000, "mimeType": "image/png"}}]
    await Tab(worker(graph)).intend("send", image)
    assert max(map(len, record_parts(saver))) <= 4_000_000
    assert await Tab(worker(graph)).history() == [image, "ok"]
    [writes] = [writes for key, writes in saver.writes.items() if key[1] == "agui_langgraph.0"]
    writes["torn", 0] = ("torn", "0/2", saver.serde.dumps_typed(b'{"version": 2, "at'), "")
    assert await Tab(worker(graph)).history() == [image, "ok"]


async def test_a_worker_notices_what_another_did_to_a_thread_that_it_has_cached(any_saver):
    graph = chain(say_ok, checkpointer=any_saver)
    here = await Tab(worker(graph), uuid4().hex).send("0")
    there = Tab(worker(graph), here.thread)
    await here.read()
    for number in range(1, 20):
        await there.intend("send", str(number))
    assert (await here.history())[::2] == [str(number) for number in range(20)]
    await any_saver.adelete_thread(here.thread)
    await Tab(there.http, here.thread).send("anew")
    assert await here.history() == ["anew", "ok"]


class Typed(MessagesState):
    todos: Annotated[list[str], operator.add]
    title: str


class Model(BaseModel):
    messages: Annotated[list, operator.add] = []
    todos: Annotated[list[str], operator.add] = []
    title: str = ""


@pytest.mark.parametrize(
    ("schema", "bad"), [(Typed, {"todos": "oops"}), (Typed, {"title": "a\0b"}), (Model, {"title": ["oops"]})]
)
async def test_a_nodes_bad_write_fails_at_most_its_own_turn(any_saver, schema, bad):
    def write(state):
        asked = dict(state)["messages"][-1].text
        return bad if asked == "bug" else {"todos": [asked]}

    graph = chain(write, say_ok, state=schema, checkpointer=any_saver)
    tab = Tab(worker(graph, readonly_state=["todos"]), uuid4().hex)
    for text in ("1", "bug", "2", "3"):
        await tab.send(text)
        assert text == "bug" or tab.end["type"] == "RUN_FINISHED"
        assert text in await tab.history()
    assert tab.state["todos"] == ["1", "2", "3"]


@pytest.mark.parametrize("bad", [{"todos": "oops"}, {"todos": None}, {"title": 7}, {"title": "a\0b"}])
async def test_a_clients_bad_write_is_refused(bad):
    tab = Tab(
        worker(chain(say_ok, state=Typed, checkpointer=InMemorySaver()), shared_state=["todos", "title"])
    )
    await (await tab.send("1")).send("2", state=bad)
    assert (tab.reply.status_code, tab.end["field"]) == (422, f"state.{next(iter(bad))}")
    assert await tab.history() == ["1", "ok"]


async def test_a_node_that_runs_two_tools_does_not_run_the_finished_one_again():
    ran = []

    async def charge() -> str:
        """Charge."""
        ran.append("charge")
        return "charged"

    async def mail() -> str:
        """Fail, once the other has finished."""
        await asyncio.sleep(0.05)
        raise TimeoutError

    model = ScriptedModel([calls("charge", "mail"), "Charged, but no mail"])
    builder = StateGraph(MessagesState).add_node(speaker(model)).add_node(ToolNode([charge, mail]))
    builder.add_edge(START, "speak").add_conditional_edges("speak", tools_condition).add_edge(
        "tools", "speak"
    )
    tab = await Tab(worker(builder.compile(checkpointer=InMemorySaver()))).send("pay")
    assert ((await tab.repeat()).screen, ran) == (["pay", "Charged, but no mail"], ["charge"])
    assert model.seen[-1][2].text == "charged"


async def test_a_client_that_regenerates_a_failed_turn_gets_back_what_had_finished():
    model = ScriptedModel([call("quick", text="Looking"), TimeoutError(), "Found"])
    tab = await Tab(worker(create_agent(model, [quick], checkpointer=InMemorySaver()))).send("1")
    [opening] = (await tab.cut_to("1").send()).news("MESSAGES_SNAPSHOT")
    assert (said(opening["messages"]), tab.screen) == (["1", "Looking"], ["1", "Looking", "Found"])


async def test_the_same_body_after_an_error_does_not_write_its_state_again():
    def plan(state):
        return {"todos": ["planned"]}

    graph = chain(
        plan, speaker(ScriptedModel([TimeoutError(), "ok"])), state=Typed, checkpointer=InMemorySaver()
    )
    tab = await Tab(worker(graph, shared_state=["todos"])).send("1", state={"todos": ["mine"]})
    assert ((await tab.repeat()).screen, tab.state["todos"]) == (["1", "ok"], ["mine", "planned"])


async def test_a_graph_without_checkpoints_may_be_called_inside_a_node():
    inner = chain(say_ok, checkpointer=False)

    def sync_call(state):
        return inner.invoke(state)

    async def async_call(state):
        return await inner.ainvoke(state)

    tab = await Tab(worker(chain(sync_call, async_call, checkpointer=InMemorySaver()))).send("1")
    assert tab.screen == ["1", "ok", "ok"]


async def test_an_action_that_failed_is_retried_and_not_taken_twice():
    ran = []

    def offer() -> str:
        """Offer."""
        ui.mount("button", {"label": "Buy", "action": "buy"})
        return "offered"

    def buy() -> str:
        """Buy."""
        ran.append(1)
        return "bought"

    model = ScriptedModel([call("offer"), "Click it", call("buy"), TimeoutError(), "Done"])
    tab = await Tab(worker(create_agent(model, [offer, buy], checkpointer=InMemorySaver()))).send("1")
    await tab.send(forwardedProps={"action": {"id": "buy"}})
    assert ((await tab.repeat()).screen, ran) == (["1", "Click it", "Done"], [1])


@pytest.mark.parametrize("approves_again", [True, False])
async def test_a_process_killed_in_an_approved_call(tmp_path, approves_again):
    database = str(tmp_path / "threads.db")
    process = await asyncio.create_subprocess_exec(sys.executable, "-m", "tests.threads.killed_app", database)
    assert await process.wait() == -9
    async with AsyncSqliteSaver.from_conn_string(database) as saver:
        ran = []
        tab = await Tab(worker(build(saver, ran.append))).load()
        assert said(tab.messages, ["user", "assistant", "activity"]) == [
            "go",
            {"title": "Found"},
            "from within",
        ]
        assert (await tab.read())["outcome"]["code"] == "run_lost"
        [asked] = (await tab.send()).interrupts
        assert (asked["toolCallId"], ran) == ("pay", [])
        await tab.answer({"approved": approves_again})
        assert (ran, tab.screen[-1]) == ((["pay"], "Paid") if approves_again else ([], "from within"))
        assert "SECRET" not in str(await tab.read())
