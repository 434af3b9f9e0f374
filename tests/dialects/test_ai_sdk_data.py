"""Components, progress and state as data parts."""

import asyncio

from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_stream_writer
from langgraph.graph import MessagesState

from agui_langgraph import Limits, create_app, ui
from agui_langgraph.testing import ScriptedModel, call
from tests.dialects.graphs import Pause, agent
from tests.graphs import chain
from tests.support import of_type, open_stream


class Notes(MessagesState):
    notes: list[str]


async def test_components_progress_status_and_custom_events(serve, use_chat):
    @tool
    def search() -> str:
        """Search."""
        ui.status("Searching")
        get_stream_writer()({"hits": 2})
        spinner, table = ui.mount("spinner", id="s"), ui.mount("table", {"rows": []}, id="t")
        for done in (1, 2):
            ui.progress("Reading", done=done, total=2)
            table.append("/rows", done)
        spinner.unmount()
        return "Found"

    client = await use_chat(
        await serve(create_app(agent(ScriptedModel([call("search", id="c"), "Done"]), search)))
    )
    await client.send("Go")
    shown = {part["id"]: part["data"] for part in client.parts("data-")}
    about = {"agentId": "helper", "toolCallId": "c"}
    assert shown == {
        "s": {"componentType": "spinner", "props": {}, "status": "removed", **about},
        "t": {"componentType": "table", "props": {"rows": [1, 2]}, "status": "done", **about},
        "c": {"message": "Reading", "done": 2, "total": 2, **about},
    }
    assert of_type(client.data, "data-status")[0]["data"]["message"] == "Searching"
    assert of_type(client.data, "data-custom")[0]["data"]["value"] == {"hits": 2}


async def test_state_goes_both_ways(serve, use_chat):
    def note(state):
        return {"notes": [*state["notes"], "graph"]}

    graph = chain(note, state=Notes, checkpointer=InMemorySaver())
    client = await use_chat(await serve(create_app(graph, shared_state=["notes"])))
    await client.call("sendMessage", {"text": "a"}, {"body": {"state": {"notes": ["user"]}}})
    await client.send("b")
    assert [part["data"] for part in client.parts("data-state")] == [{"notes": ["user", "graph", "graph"]}]


async def test_a_large_state_ends_complete(serve, use_chat):
    def first(state):
        return {"notes": [*state["notes"], "a"]}

    def second(state):
        return {"notes": [*state["notes"], "b"]}

    graph = chain(first, second, state=Notes)
    body = {"state": {"notes": ["x" * 500_000]}}
    client = await use_chat(await serve(create_app(graph, shared_state=["notes"])), body=body)
    await client.send("Go")
    assert [part["data"]["notes"][1:] for part in client.parts("data-state")] == [["a", "b"]]


async def test_a_component_of_an_earlier_turn_is_superseded_in_the_new_message(serve, use_chat):
    def draw(state):
        if len(state["messages"]) == 1:
            ui.mount("card", {"n": 1}, id="c")
        else:
            ui.rollback("c", reason="old", soft=True)

    client = await use_chat(await serve(create_app(chain(draw, checkpointer=InMemorySaver()))))
    await client.send("a")
    await client.send("b")
    [card] = [part["data"] for part in client.parts("data-component")]
    assert (card["props"], card["status"], card["reason"]) == ({"n": 1}, "superseded", "old")


async def test_a_button_continues_the_message(serve, use_chat):
    def offer(state):
        if action := ui.action():
            return {"messages": [("ai", f"Got {action.value}")]}
        ui.mount("button", {"action": "buy"})
        return None

    client = await use_chat(await serve(create_app(chain(offer, checkpointer=InMemorySaver()))))
    await client.send("Shop")
    await client.go_on(forwardedProps={"action": {"id": "buy", "value": 2}})
    assert client.transcript == [("user", "Shop"), ("assistant", "Got 2")]


async def test_a_growing_table_is_not_quadratic(serve):
    rows = [f"Row {number:04} " + "x" * 90 for number in range(1000)]

    async def fill(state):
        table = ui.mount("table", {"rows": []})
        for row in rows:
            table.append("/rows", row)
            await asyncio.sleep(0)

    url = await serve(create_app(chain(fill)))
    body = {"id": "t", "messages": [{"id": "u", "role": "user", "parts": []}]}
    async with open_stream(f"{url}ai-sdk", body) as stream:
        copies = of_type(await stream.finish(), "data-component")
    assert copies[-1]["data"]["props"]["rows"] == rows
    assert len(copies) > 5
    # A copy for each row would be 500 times the table.
    assert len(stream.body) < 20 * len(str(rows))


async def test_a_held_change_shows_while_the_run_is_silent(serve, use_chat):
    pause = Pause()

    async def fill(state):
        ui.mount("table", {"title": "x" * 5000, "rows": []}).append("/rows", "last")
        await pause.wait(state)

    client = await use_chat(await serve(create_app(chain(fill), limits=Limits(heartbeat=60))))
    sending = await client.until(client.send("Go"), lambda: "last" in str(client.parts("data-component")))
    pause.go.set()
    await sending
