"""What the graph takes back leaves the chat: in useChat, live and reloaded, and in the simple dialect."""

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver

from agui_langgraph import create_app, ui
from agui_langgraph.testing import ScriptedModel, call
from tests.dialects import flat
from tests.dialects.graphs import Pause, agent, guarded, redacting, thinking, weather
from tests.graphs import chain, contents, speaker
from tests.support import of_type


def consulting(text):
    """A node that asks a model, and stores nothing of its reply."""

    async def consult(state):
        await ScriptedModel([text]).ainvoke(state["messages"])

    return consult


def router(saver):
    async def work(state):
        return await agent(ScriptedModel([call("weather", {"city": "Oslo"}), "Mild"]), weather).ainvoke(state)

    async def grade(state):
        await consulting("grade: good")(state)

    return chain(consulting("route: weather"), work, grade, checkpointer=saver), ["Mild"]


def guardrail(saver):
    async def guard(state):
        await ScriptedModel([thinking("Be rude", "Rude")]).ainvoke(state["messages"])
        return {"messages": [AIMessage("Polite")]}

    return chain(guard, checkpointer=saver), ["Polite"]


def redaction(saver):
    return redacting(ScriptedModel(["It is hunter2"]), saver), ["It is ***"]


def drawn(parts):
    return [part["text"] for part in parts if "text" in part]


@pytest.mark.parametrize("case", [router, guardrail, redaction])
async def test_use_chat_shows_only_what_stays(serve, use_chat, case):
    graph, stays = case(InMemorySaver())
    client = await use_chat(await serve(create_app(graph)))
    await client.send("Hi")
    assert drawn(client.shown_parts()) == stays
    await client.reload()
    assert drawn(client.parts()) == stays


@pytest.mark.parametrize("use_chat", ["ai-7"], indirect=True)
@pytest.mark.parametrize("case", [router, guardrail, redaction])
async def test_version_7_needs_no_filter(serve, use_chat, saver, case):
    graph, stays = case(saver)
    client = await use_chat(await serve(create_app(graph)), query="?sdk=7")
    await client.send("Hi")
    assert drawn(client.parts()) == stays
    assert not client.parts("data-r")
    assert [part["output"]["degrees"] for part in client.parts("tool-")] == ([21] if case is router else [])


@pytest.mark.parametrize("use_chat", ["ai-7"], indirect=True)
async def test_a_reset_in_mid_run_keeps_what_is_still_streaming(serve, use_chat):
    pause = Pause()

    async def work(state):
        wrong = await ScriptedModel(["Wrong"]).ainvoke("x")
        table = ui.mount("table", {"rows": [1]})
        async for chunk in ScriptedModel([["Right ", "and ", "more"]]).astream("x"):
            if chunk.text == "and ":
                ui.rollback(wrong.id)
                await pause.wait(state)
        table.append("/rows", 2)

    client = await use_chat(await serve(create_app(chain(work))), query="?sdk=7")
    sending = await client.until(
        client.send("Hi"), lambda: pause.reached and drawn(client.parts()) == ["Right and "]
    )
    pause.go.set()
    await sending
    assert drawn(client.parts()) == ["Right and more"]
    assert [part["data"]["props"] for part in client.parts("data-component")] == [{"rows": [1, 2]}]


@pytest.mark.parametrize("case", [router, guardrail])
async def test_simple_rolls_back_the_rest(serve, saver, case):
    graph, stays = case(saver)
    events = await flat.run(await serve(create_app(graph)), flat.asking("Hi"))
    gone = {event["messageId"] for event in of_type(events, "rollback")}
    kept = [event for event in events if event.get("messageId") not in gone]
    assert [text for _, text in flat.said(kept) + flat.said(kept, "reasoning-delta")] == stays


async def test_text_that_the_graph_did_not_store_never_goes_back_to_its_model(serve, use_chat):
    model = ScriptedModel(["Second"])

    async def node(state):
        return await (consulting("Shown only") if len(state["messages"]) == 1 else speaker(model))(state)

    url = await serve(create_app(chain(node)))
    client = await use_chat(url)
    await client.send("a")
    assert drawn(client.shown_parts()) == ["Shown only"]
    await client.send("b")
    assert contents(model.seen[-1]) == [("human", "a"), ("human", "b")]
    assert [event["inner"] for event in of_type(await flat.run(url, flat.asking("a")), "message-info")] == [
        True
    ]


async def test_text_that_was_not_stored_stays_from_the_model_after_a_stop(serve, use_chat):
    model = ScriptedModel([["Half", 600.0], "Second"])
    client = await use_chat(await serve(create_app(chain(consulting("route: chat"), speaker(model)))))
    sending = await client.until(client.send("One"), lambda: "Half" in drawn(client.parts()))
    await client.call("stop", check=False)
    await sending
    await client.send("Two")
    assert contents(model.seen[-1]) == [("human", "One"), ("ai", "Half"), ("human", "Two")]


async def test_an_edited_call_shows_what_ran(serve, use_chat):
    graph, deleted = guarded(ScriptedModel([call("delete", {"path": "a"}), "Done"]))
    client = await use_chat(await serve(create_app(graph)))
    await client.send("Clean up")
    [asked] = client.parts("tool-")
    edit = {
        "interruptId": asked["approval"]["id"],
        "payload": {"approved": True, "editedArgs": {"path": "b"}},
    }
    await client.approve(asked, options={"body": {"resume": [edit]}})
    assert deleted == ["b"]
    for _ in ("live", "reloaded"):
        [ran] = client.parts("tool-")
        assert (ran["input"], ran["output"]) == ({"path": "b"}, "Deleted b")
        assert ran["callProviderMetadata"]["agui"]["edited"] is True
        await client.reload()


async def test_simple_tells_of_an_edited_call(serve):
    graph, _ = guarded(ScriptedModel([call("delete", {"path": "a"}), "Done"]))
    url = await serve(create_app(graph))
    [asked] = of_type(await flat.run(url, flat.asking("Go", threadId="t")), "interrupt")
    edit = {"interruptId": asked["interruptId"], "payload": {"approved": True, "editedArgs": {"path": "b"}}}
    [replaced] = of_type(await flat.run(url, {"threadId": "t", "resume": [edit]}), "replace")
    assert (replaced["args"].replace(" ", ""), replaced["edited"]) == ('{"path":"b"}', True)
