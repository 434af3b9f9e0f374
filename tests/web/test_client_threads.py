"""The browser client on whole conversations, in Node, against a served graph."""

import asyncio
import json
import os
import random
from dataclasses import dataclass
from typing import TypedDict
from uuid import uuid4

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import AIMessage, AIMessageChunk, HumanMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import interrupt

from agui_langgraph import Caller, GraphAdapter, Limits, create_app, ui
from agui_langgraph.testing import ScriptedModel, call
from tests.graphs import add, chain, chat, contents
from tests.support import eventually, run_input
from tests.support.client import node_process

BIG = 1234567890123456789


class Refused(Exception):
    pass


class Tab:
    """`await tab.send("Hi")` calls the method of a `Client`, with its JavaScript name."""

    def __init__(self):
        self._name = uuid4().hex

    def ask(self, command, **options):
        return node_process("web-tabs.mjs").ask(command, tab=self._name, **options)

    def __getattr__(self, method):
        async def call_it(*args, times=1):
            result = await self.ask("call", method=method, args=json.dumps(args), times=times)
            if "error" in result:
                raise Refused(result["error"], result["message"])
            return result.get("value")

        return call_it

    async def view(self):
        thread = json.loads(await self.ask("view"))
        said = [
            m["content"]
            for m in thread["messages"]
            if m["role"] in ("user", "assistant") and m.get("content")
        ]
        return thread | {"said": said, "requests": [json.loads(body) for body in thread["requests"]]}

    async def shows(self, said, status="idle", **fields):
        expected = {"said": said, "status": status, **fields}
        thread = {}

        async def matches():
            thread.update(await self.view())
            return {key: thread.get(key) for key in expected} == expected

        try:
            await eventually(matches)
        except AssertionError:
            shown = {key: thread.get(key) for key in expected}
            pytest.fail(f"Shows {shown}\nfor   {expected}\nfailure: {thread.get('failure')}")
        return thread


@pytest.fixture
def open_tab(teardown):
    async def open_tab(url, **options):
        tab = Tab()
        await tab.ask("open", url=url, options={"threadId": "t1", **options})
        teardown.push_async_callback(tab.close)
        return tab

    return open_tab


def echo():
    return ScriptedModel(lambda messages: messages[-1].text.upper())


def stored(model, **options):
    return create_app(chat(model, checkpointer=InMemorySaver()), **options)


def payer(model, **options):
    """An agent with a tool that must not run twice, and the list of what it paid."""
    paid = []

    @tool
    def pay(account: int = 0, note: str = "") -> str:
        """Pay."""
        paid.append(account)
        return "Paid"

    return create_agent(model, [pay], checkpointer=InMemorySaver(), **options), paid


async def test_it_sends_only_what_is_new_and_hides_the_bookmark(serve, open_tab):
    model = echo()
    tab = await open_tab(await serve(stored(model)))
    await tab.send("a", times=2)
    await tab.send("b")

    thread = await tab.shows(["a", "A", "b", "B"], state={})
    first, second = thread["requests"]
    assert [[message["content"] for message in each["messages"]] for each in (first, second)] == [
        ["a"],
        ["b"],
    ]
    assert (list(second["state"]), second["forwardedProps"]) == (["_agui"], {"intent": "send"})
    assert contents(model.seen[1]) == [("human", "a"), ("ai", "A"), ("human", "b")]
    assert {message["metadata"]["runId"] for message in thread["messages"][2:]} == {second["runId"]}


async def test_a_tab_that_is_behind_loses_nothing(serve, open_tab):
    url = await serve(stored(echo()))
    one, other = await open_tab(url), await open_tab(url)
    await one.send("a")
    await other.send("b")
    await one.send("c")
    await other.shows(["a", "A", "b", "B"])
    await one.shows(["a", "A", "b", "B", "c", "C"])


@pytest.mark.parametrize("reloads", [False, True])
async def test_retry_does_not_run_a_finished_tool_again(serve, open_tab, reloads):
    agent, paid = payer(ScriptedModel([call("pay"), ["Half an ans", ConnectionError("down")], "Done"]))
    url = await serve(create_app(agent, format_error=lambda error: "The model is down."))
    tab = await open_tab(url)
    await tab.send("Pay")
    if reloads:
        tab = await open_tab(url)
        await tab.load()
    thread = await tab.shows(["Pay", "Half an ans"], "failed", canRetry=True)
    assert thread["failure"]["message"] == thread["turns"][0]["outcome"]["message"] == "The model is down."

    await tab.retry(times=2)

    thread = await tab.shows(["Pay", "Done"], canRetry=False)
    assert (paid, thread["turns"][0].get("outcome")) == ([0], None)


async def test_retry_without_a_checkpointer_brings_the_finished_work(serve, open_tab):
    model = ScriptedModel([call("add", {"a": 1, "b": 2}), ["Half an ans", ConnectionError()], "Three"])
    tab = await open_tab(await serve(create_app(create_agent(model, [add]))))
    await tab.send("Add")
    await tab.retry()
    await tab.shows(["Add", "Three"])
    assert contents(model.seen[2]) == [("human", "Add"), ("ai", ""), ("tool", "3")]


async def test_a_deploy_is_carried_over_with_no_error(serve, open_tab, puppet):
    agent, paid = payer(puppet)
    workers = [GraphAdapter(agent, limits=Limits(drain_time=0)) for _ in range(2)]
    apps = [worker.app() for worker in workers]

    async def balancer(scope, receive, send):
        await apps[0](scope, receive, send)

    tab = await open_tab(await serve(balancer, lifespan="off"))
    sending = asyncio.create_task(tab.send("Pay"))
    puppet.say(AIMessageChunk("", tool_call_chunks=[{"id": "c1", "name": "pay", "args": "{}"}]), end=True)
    puppet.say("Half")
    await tab.shows(["Pay", "Half"], "running")

    apps.pop(0)
    await workers[0].aclose()
    puppet.say("Whole", end=True)
    await sending

    thread = await tab.shows(["Pay", "Whole"])
    assert (paid, set(thread["statuses"]) - {"idle"}) == ([0], {"running"})


@pytest.mark.parametrize("finishes", [False, True])
async def test_a_stop_during_a_cut_says_what_is_true(serve, relay, open_tab, puppet, finishes):
    ended = []
    wire = await relay(await serve(stored(puppet, on_run_end=ended.append)))
    tab = await open_tab(wire.url)
    sending = asyncio.create_task(tab.send("Go"))
    puppet.say("On")
    await tab.shows(["Go", "On"], "running")

    wire.cut()
    stopping = asyncio.create_task(tab.stop())
    await tab.shows(["Go", "On"], "stopping", connected=False)
    if finishes:
        puppet.say(" and on", end=True)
        await eventually(lambda: ended)
    wire.mend()
    await asyncio.gather(sending, stopping)

    await (tab.shows(["Go", "On and on"]) if finishes else tab.shows(["Go", "On"], "stopped"))
    assert puppet.was_cancelled is not finishes


async def test_a_message_stopped_before_it_arrived_is_handed_back(serve, relay, open_tab):
    model = echo()
    wire = await relay(await serve(stored(model)))
    tab = await open_tab(wire.url)
    wire.cut()
    sending = asyncio.create_task(tab.send("a"))
    await tab.shows(["a"], "running", connected=False)
    stopping = asyncio.create_task(tab.stop())
    await tab.shows(["a"], "stopping")
    wire.mend()

    with pytest.raises(Refused, match="not_sent"):
        await sending
    await stopping
    await tab.shows([], connected=True)
    assert model.seen == []


async def test_a_run_whose_events_expired_is_read_from_the_history(serve, relay, open_tab, puppet):
    ended = []
    wire = await relay(await serve(stored(puppet, limits=Limits(retention=0), on_run_end=ended.append)))
    tab = await open_tab(wire.url)
    sending = asyncio.create_task(tab.send("Go"))
    puppet.say("Seen")
    await tab.shows(["Go", "Seen"], "running")
    wire.cut()
    puppet.say(" and missed", end=True)
    await eventually(lambda: ended)
    wire.mend()
    await sending
    await tab.shows(["Go", "Seen and missed"])


async def test_pages_and_branches(serve, open_tab):
    model = echo()
    url = await serve(stored(model))
    writer = await open_tab(url)
    for text in "abc":
        await writer.send(text)
    second = (await writer.view())["turns"][1]["id"]
    with pytest.raises(Refused, match="empty_message"):
        await writer.edit(second, " \n")
    await writer.edit(second, "x")
    await writer.send("y")
    fork = (await writer.shows(["a", "A", "x", "X", "y", "Y"]))["turns"][1]["fork"]

    tab = await open_tab(url, pageSize=1)
    await tab.load()
    await tab.shows(["y", "Y"], hasEarlier=True)
    await tab.loadEarlier(times=2)
    assert (await tab.shows(["x", "X", "y", "Y"], hasEarlier=True))["turns"][0]["fork"]["index"] == 1
    assert (fork["index"], len(fork["branches"])) == (1, 2)

    await tab.showBranch(fork["branches"][0])
    await tab.send("d")
    await tab.shows(["c", "C", "d", "D"], hasEarlier=True)
    assert [message.text for message in model.seen[-1]] == list("aAbBcCd")
    await tab.loadEarlier()
    await tab.loadEarlier()
    await tab.shows(list("aAbBcCdD"), hasEarlier=False)


async def test_regenerate_skips_an_answer_that_the_graph_stored_as_a_message(serve, open_tab):
    def ask(state):
        return {"messages": [HumanMessage(interrupt("Which?")), AIMessage("Noted")]}

    tab = await open_tab(await serve(create_app(chain(ask, checkpointer=InMemorySaver()))))
    await tab.send("Go")
    [question] = (await tab.shows(["Go"], "waiting"))["interrupts"]
    await tab.resume([{"interruptId": question["id"], "status": "resolved", "payload": "Blue"}])
    await tab.shows(["Go", "Blue", "Noted"])
    await tab.regenerate()
    await tab.shows(["Go"], "waiting")


async def test_a_follower_sees_every_turn_and_the_end(serve, relay, open_tab):
    adapter = GraphAdapter(chat(echo(), checkpointer=InMemorySaver()))
    url = await serve(adapter.app())
    wire = await relay(url)
    writer, follower = await open_tab(url), await open_tab(wire.url)
    await writer.send("a")
    await follower.follow()
    await follower.shows(["a", "A"])

    await adapter.start(run_input("job", thread_id="t1"))
    await follower.shows(["a", "A", "job", "JOB"])
    await writer.edit((await writer.view())["turns"][0]["id"], "b")
    await follower.shows(["b", "B"])
    await eventually(lambda: _has_fork(follower))

    wire.cut()
    await writer.send("missed")
    wire.mend()
    await follower.shows(["b", "B", "missed", "MISSED"])
    await follower.send("own")
    await follower.shows(["b", "B", "missed", "MISSED", "own", "OWN"])

    await writer.deleteThread()
    for tab in (writer, follower):
        assert (await tab.shows([], "unavailable"))["failure"]["code"] == "thread_deleted"


async def _has_fork(tab):
    return "fork" in (await tab.view())["turns"][0]


async def test_a_failed_load_says_why(serve, relay, open_tab):
    wire = await relay(await serve(stored(echo())))
    tab = await open_tab(wire.url)
    await tab.send("a")
    wire.cut()

    tab = await open_tab(wire.url)
    await tab.follow()
    assert (await tab.shows([], "unavailable"))["failure"]["message"] == "The server could not be reached."
    wire.mend()
    await tab.shows(["a", "A"])


async def test_threads_are_listed_renamed_and_deleted(serve, open_tab):
    url = await serve(stored(echo(), authenticate=lambda request: Caller("ada")))
    for name in "abc":
        tab = await open_tab(url, threadId=f"thread {name}")
        await tab.send(name)
    await tab.deleteThread("thread b")

    first = await tab.listThreads({"limit": 1})
    await tab.renameThread("Ünïcode", "thread a")
    rest = await tab.listThreads({"cursor": first["next"]})
    assert [thread["title"] for thread in first["threads"] + rest["threads"]] == ["c", "Ünïcode"]

    await tab.deleteAllThreads()
    assert (await tab.listThreads())["threads"] == []
    await tab.shows([], "unavailable")


@pytest.mark.parametrize("on_busy", ["reject", "queue", "replace"])
async def test_a_message_during_a_run_is_the_servers_to_decide(serve, open_tab, puppet, on_busy):
    tab = await open_tab(await serve(stored(puppet, on_busy=on_busy)))
    await tab.follow()
    first = asyncio.create_task(tab.send("a"))
    puppet.say("One")
    await tab.shows(["a", "One"], "running")

    second = asyncio.create_task(tab.send("b"))
    if on_busy == "reject":
        with pytest.raises(Refused, match="thread_busy"):
            await second
        puppet.say(end=True)
        await tab.shows(["a", "One"], queued=[])
    else:
        if on_busy == "queue":
            await eventually(lambda: _is_queued(tab))
            puppet.say(end=True)
        await tab.shows(["a", "One", "b"], "running", queued=[])
        puppet.say("Two", end=True)
        await second
        await tab.shows(["a", "One", "b", "Two"])
    await first


async def _is_queued(tab):
    return (await tab.view())["queued"]


async def test_long_numbers_keep_their_digits_in_an_edited_call(serve, open_tab):
    model = ScriptedModel([call("pay", {"account": BIG, "note": "old"}), "Done"])
    agent, paid = payer(model, middleware=[HumanInTheLoopMiddleware({"pay": True})])
    tab = await open_tab(await serve(create_app(agent)))
    await tab.send("Pay")
    [approval] = (await tab.shows(["Pay"], "waiting"))["interrupts"]
    arguments = approval["metadata"]["langgraph"]["raw"]["action_requests"][0]["args"]

    payload = {"approved": True, "editedArgs": arguments | {"note": "new"}}
    await tab.resume([{"interruptId": approval["id"], "status": "resolved", "payload": payload}], times=2)

    await tab.shows(["Pay", "Done"])
    assert paid == [BIG]


async def test_a_state_edit_changes_only_its_key_and_leaves_the_question(serve, open_tab):
    class Order(MessagesState):
        number: int
        weight: float
        note: str

    def begin(state):
        return {"number": BIG, "weight": 2.0, "note": "old"}

    def confirm(state):
        interrupt("Sure?")
        return {"messages": [AIMessage(f"{state['number']} {state['weight']} {state['note']}")]}

    graph = chain(begin, confirm, state=Order, checkpointer=InMemorySaver())
    tab = await open_tab(await serve(create_app(graph, shared_state=["number", "weight", "note"])))
    await tab.send("Go")
    await tab.runWith((await tab.view())["state"] | {"note": "new"})

    thread = await tab.shows(["Go"], "waiting", state={"number": BIG, "weight": 2, "note": "new"})
    assert set(thread["requests"][1]["state"]) == {"note", "_agui"}
    await tab.resume([{"interruptId": thread["interrupts"][0]["id"], "status": "resolved", "payload": True}])
    await tab.shows(["Go", f"{BIG} 2.0 new"])


async def test_attachments_reach_the_model_and_stay_through_an_edit(serve, open_tab):
    model = ScriptedModel(["Seen", "Again"])
    tab = await open_tab(await serve(stored(model)))
    await tab.send("Look", {"files": [["dot.png", "image/png", "pixels"]]}, times=2)
    await tab.edit((await tab.view())["turns"][0]["id"], "Look again")

    for [message], words in zip(model.seen, ["Look", "Look again"], strict=True):
        text, image = message.content_blocks
        assert (text["text"], image["base64"], image["mime_type"]) == (words, "cGl4ZWxz", "image/png")


async def test_a_forms_input_and_the_context_reach_the_graph(serve, open_tab):
    class Sum(TypedDict):
        left: int
        right: int
        answer: str

    @dataclass
    class Settings:
        unit: str = "m"

    def total(state, runtime: Runtime[Settings]):
        return {"answer": f"{state['left'] + state['right']} {runtime.context.unit}"}

    builder = StateGraph(Sum, Settings, input_schema=TypedDict("Terms", {"left": int, "right": int}))
    graph = builder.add_node(total).add_edge(START, "total").compile(checkpointer=InMemorySaver())
    url = await serve(create_app(graph, output_key="answer", client_context=["unit"]))
    tab = await open_tab(url, context={"unit": "km"})

    await tab.send("", {"input": {"left": BIG, "right": 1}})

    assert (await tab.view())["said"][-1] == f"{BIG + 1} km"


async def test_an_action_names_its_component(serve, open_tab):
    def buttons(state):
        if action := ui.action():
            return {"messages": [AIMessage(action.component_id)]}
        for name in "ABC":
            ui.mount("button", {"label": name, "action": "pick"}, id=name)
        return {}

    tab = await open_tab(await serve(create_app(chain(buttons, checkpointer=InMemorySaver()))))
    await tab.send("Go")
    await tab.act("pick", None, {"componentId": "A"}, times=2)
    await tab.shows(["Go", "A"])


@pytest.mark.parametrize("on_busy", ["reject", "queue", "replace"])
async def test_tabs_that_act_at_random_end_up_showing_what_the_server_has(serve, relay, open_tab, on_busy):
    choose = random.Random(f"{on_busy} {os.environ.get('SEED', 1)}")
    model = ScriptedModel(lambda messages: f"All about {messages[-1].text}", delay=0.005)
    adapter = GraphAdapter(chat(model, checkpointer=InMemorySaver()), on_busy=on_busy)
    url = await serve(adapter.app())
    wires = [await relay(url) for _ in range(3)]
    tabs = [await open_tab(wire.url) for wire in wires]
    for tab in tabs:
        await tab.follow()

    async def act(tab, wire, move, text):
        if move == "cut":
            wire.cut()
            await asyncio.sleep(0.03)
            wire.mend()
        elif move == "edit" and (turns := (await tab.view())["turns"]):
            await tab.edit(turns[-1]["id"], text)
        elif move == "send":
            await tab.send(text)
        elif move != "edit":
            await getattr(tab, move)()

    moves = []
    for number in range(30):
        move = choose.choice(["send", "send", "send", "edit", "regenerate", "stop", "load", "cut"])
        moves.append(
            asyncio.create_task(act(*choose.choice([*zip(tabs, wires, strict=True)]), move, str(number)))
        )
        await asyncio.sleep(choose.choice([0, 0.03, 0.2]))
    refusals = {result.args[0] for result in await asyncio.gather(*moves, return_exceptions=True) if result}
    assert refusals <= {"thread_busy", "unknown_message", "not_sent", "connection_lost"}

    async def history_at_rest():
        """A move that lost its connection has ended, but its run may not have."""
        views = [await tab.view() for tab in tabs]
        history = await adapter.read_thread("t1")
        is_busy = history["activeRun"] or any(view["status"] in ("running", "stopping") for view in views)
        return None if is_busy else history

    history = await eventually(history_at_rest)
    said = [message["content"] for message in history["messages"] if message.get("content")]
    assert said
    for tab in tabs:
        await tab.shows(said, "stopped" if history["outcome"]["type"] == "cancelled" else "idle", queued=[])
