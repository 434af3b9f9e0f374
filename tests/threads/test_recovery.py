"""Stops, crashes and busy threads."""

import asyncio
from unittest.mock import ANY

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from agui_langgraph import create_app
from agui_langgraph.convert.messages import NO_RESULT
from agui_langgraph.testing import ScriptedModel, call
from agui_langgraph.threads.thread import Thread
from tests.graphs import chain, chat, contents, speaker
from tests.support import http_client, open_stream, post, run_input, texts
from tests.threads.moves import slow


@tool
async def quick() -> str:
    """Answer at once."""
    return "quick result"


BOTH = AIMessage("On it", tool_calls=[*call("quick", id="q").tool_calls, *call("slow", id="s").tool_calls])


def one_tool_node(model, tools):
    builder = StateGraph(MessagesState).add_node(speaker(model)).add_node("tools", ToolNode(tools))
    builder.add_edge(START, "speak").add_conditional_edges("speak", tools_condition).add_edge(
        "tools", "speak"
    )
    return builder.compile()


async def without_endings(thread, turns, save=Thread.save, **options):
    if not options.get("closes"):
        await save(thread, turns, **options)


def assert_mended(model, turn):
    assert contents(model.seen[1]) == [
        ("human", "a"),
        ("ai", "On it"),
        ("tool", "quick result"),
        ("tool", NO_RESULT),
        ("human", "b"),
    ]
    assert [text for _, text in turn.transcript] == ["a", "On it", "quick result", NO_RESULT, "b", "Fine"]


@pytest.mark.parametrize("build", [create_agent, one_tool_node])
async def test_a_stop_in_mid_tool(site, build):
    model = ScriptedModel([BOTH, "Fine"])
    app = await site(build(model, [quick, slow]))
    await app.run("a", abort_after="TOOL_CALL_RESULT")
    assert_mended(model, await app.run("b"))
    assert [m["metadata"]["status"] for m in (await app.thread())["messages"][2:4]] == [
        "success",
        "cancelled",
    ]


async def test_a_crash_in_mid_tool(site, monkeypatch):
    model = ScriptedModel([BOTH, "Fine"], tags=["worker"])
    app = await site(create_agent(model, [quick, slow]))
    with monkeypatch.context() as crash:  # a killed server never stores how its run ended
        crash.setattr(Thread, "save", without_endings)
        await app.run("a", abort_after="TOOL_CALL_RESULT")
    turn = await app.run("b")
    assert_mended(model, turn)
    assert turn.messages[1]["name"] == "worker"


async def test_what_was_hidden_stays_hidden_after_a_crash(site, monkeypatch):
    async def think(state):
        reply = await ScriptedModel(["secret"], metadata={"emit-messages": False}).ainvoke("?")
        return {"messages": [HumanMessage("secret prompt"), reply]}

    monkeypatch.setattr(Thread, "save", without_endings)
    app = await site(chain(think, speaker(ScriptedModel(["Done"]))))
    await app.run("a")
    assert [message["content"] for message in (await app.thread())["messages"]] == ["a", "Done"]


@pytest.mark.parametrize("ending", [60.0, ValueError()])
async def test_text_that_was_read_stays_and_the_model_sees_it(site, ending):
    model = ScriptedModel([["Once upon", ending], "a time", "The end"])
    app = await site(chat(model))
    await app.run("a", **({"abort_after": "Once upon"} if ending == 60.0 else {}))
    assert (await app.thread())["messages"][1]["metadata"]["status"] == "incomplete"
    await app.run("Go on")
    turn = await app.run("b")
    expected = ["a", "Once upon", "Go on", "a time", "b"]
    assert [message.text for message in model.seen[2]] == expected
    assert [text for _, text in turn.transcript] == [*expected, "The end"]


async def test_retrying_after_an_error_replaces_the_attempt(site):
    app = await site(chat(ScriptedModel([["Half", ValueError()], "Whole"])))
    await app.run("a")
    app.client.messages.pop()
    assert (await app.run()).transcript == [("user", "a"), ("assistant", "Whole")]


async def test_a_busy_thread_gets_409_and_the_first_run_goes_on(serve):
    may_end = asyncio.Event()

    async def wait(state):
        await may_end.wait()

    url = await serve(create_app(chain(wait, speaker(ScriptedModel(["Done"])), checkpointer=InMemorySaver())))
    first = run_input("a", thread_id="t")
    async with open_stream(url, first) as stream, http_client() as http:
        await stream.until("STEP_STARTED")
        refused = await http.post(url, json=run_input("b", thread_id="t"))
        during = (await http.get(f"{url}threads/t")).json()
        may_end.set()
        assert list(texts(await stream.finish()).values()) == ["Done"]
    assert (refused.status_code, refused.json()["code"]) == (409, "thread_busy")
    assert (during["activeRun"], during["messages"]) == ({"runId": first["runId"]}, [ANY])
    assert during["messages"][0]["id"] == first["messages"][0]["id"]


async def test_stop_followed_at_once_by_a_new_message(serve, connect):
    model = ScriptedModel(lambda messages: "Done" if messages[-1].text == "last" else ["Wait", 60.0])

    async def answer(state):
        try:
            return {"messages": [await model.ainvoke(state["messages"])]}
        except asyncio.CancelledError:
            await asyncio.sleep(0.5)  # longer than a busy thread is waited for
            raise

    client = await connect(await serve(create_app(chain(answer, checkpointer=InMemorySaver()))))
    await client.run("first", abort_after="Wait")
    assert [text for _, text in (await client.run("last")).transcript] == ["first", "Wait", "last", "Done"]


async def test_a_newer_format_is_refused_and_left_alone(serve):
    saver = InMemorySaver()
    url = await serve(create_app(chat(ScriptedModel(["Hi"]), checkpointer=saver)))
    await post(url, run_input(thread_id="thread"))
    page = await saver.aget_tuple(
        {"configurable": {"thread_id": "thread", "checkpoint_ns": "agui_langgraph.0"}}
    )
    await saver.aput_writes(page.config, [("0/1", b'{"version": 3}')], "from-the-future")
    async with http_client() as http:
        for _ in range(2):
            assert "Upgrade" in (await http.post(url, json=run_input(thread_id="thread"))).json()["message"]


async def test_the_record_stays_out_of_the_graphs_way(site):
    app = await site(chat(ScriptedModel(["Hi", "Direct"])))
    await app.run("a")
    assert len([step async for step in app.graph.aget_state_history(app.config)]) == 3
    assert len((await app.graph.ainvoke({"messages": ["b"]}, app.config))["messages"]) == 4
    await app.graph.checkpointer.adelete_thread(app.thread_id)
    assert not [saved async for saved in app.graph.checkpointer.alist(None)]
