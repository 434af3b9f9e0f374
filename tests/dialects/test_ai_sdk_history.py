"""useChat after a reload, with nothing stored in the browser."""

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import ToolException, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState
from langgraph.types import interrupt

from agui_langgraph import create_app, ui
from agui_langgraph.testing import ScriptedModel, call
from tests.dialects.graphs import (
    LOCATE,
    Pause,
    agent,
    calls,
    delegating,
    guarded,
    questioner,
    thinking,
    weather,
)
from tests.dialects.use_chat import RESUMABLE
from tests.graphs import chain, chat, contents, speaker
from tests.support import eventually, http_client, open_stream, post, run_input

SHOWN = ("type", "text", "state", "input", "output", "errorText", "data", "url", "toolCallId")


def screen(messages):
    """What an app would draw of each message."""
    return [
        (m["id"], m["role"], [{name: p[name] for name in SHOWN if name in p} for p in m["parts"]])
        for m in messages
    ]


async def test_a_reload_shows_what_the_stream_did_and_the_chat_goes_on(serve, use_chat):
    @tool
    def broken() -> str:
        """Fail."""
        ui.mount("card", {"n": 1})
        raise ToolException("secret")

    broken.handle_tool_error = True
    picture = AIMessage([{"type": "image", "base64": "QkJC", "mime_type": "image/png"}])
    model = ScriptedModel(
        [
            call("weather", {"city": "Oslo"}, text="Looking"),
            call("broken"),
            thinking("Hm", "Mild"),
            picture,
            "Bye",
        ]
    )
    client = await use_chat(
        await serve(create_app(agent(model, weather, broken, checkpointer=InMemorySaver())))
    )
    await client.send("Weather?")
    photo = {
        "type": "file",
        "mediaType": "image/png",
        "filename": "a.png",
        "url": "data:image/png;base64,QUFB",
    }
    await client.send("Draw it", files=[photo])
    live = screen(client.messages)

    await client.reload()
    assert screen(client.messages) == live
    assert client.messages[2]["parts"][0] == photo
    assert all(m["metadata"]["runId"] and m["metadata"]["createdAt"] for m in client.messages)
    await client.send("Thanks")
    assert [text for kind, text in contents(model.seen[-1]) if kind == "human"] == [
        "Weather?",
        "Draw it",
        "Thanks",
    ]
    assert client.transcript[-1] == ("assistant", "Bye")


async def test_nested_agents_keep_their_names(serve, use_chat):
    specialist = agent(ScriptedModel(["It is mild"])).with_config(tags=["met"])
    model = ScriptedModel([call("research", {"topic": "Oslo"}), "Mild"])
    client = await use_chat(await serve(create_app(delegating(model, specialist, InMemorySaver()))))
    await client.send("Weather?")
    await client.reload()
    assert client.said == [("met", "It is mild"), ("helper", "Mild")]


async def test_approvals_come_back_and_can_be_answered(serve, use_chat):
    made = calls(call("delete", {"path": "a"}), call("add", {"a": 1, "b": 2}), call("delete", {"path": "b"}))
    graph, deleted = guarded(ScriptedModel([made, "Done"]))
    client = await use_chat(await serve(create_app(graph)))
    await client.send("Clean up")
    await client.reload()
    first, _, second = client.parts("tool-")
    await client.approve(first)
    await client.approve(second, False)
    assert (deleted, client.transcript[1:]) == (["a"], [("assistant", "Done")])

    await client.reload()
    assert [p["state"] for p in client.parts("tool-")] == [
        "output-available",
        "output-available",
        "output-denied",
    ]


async def test_a_question_comes_back_though_nothing_was_said(serve, use_chat):
    client = await use_chat(await serve(create_app(questioner())))
    await client.send("Hi")
    await client.reload()
    [question] = client.parts("data-interrupt")
    await client.go_on(resume=[{"interruptId": question["id"], "payload": "Ada"}])
    assert client.transcript == [("user", "Hi"), ("assistant", "Hello Ada")]


async def test_an_answer_that_the_graph_stores_stays_inside_the_reply(serve, use_chat):
    def ask(state):
        return {"messages": [("user", interrupt("Your name?")), ("ai", "Hello")]}

    client = await use_chat(await serve(create_app(chain(ask, checkpointer=InMemorySaver()))))
    await client.send("Hi")
    await client.go_on(resume=[{"interruptId": client.parts("data-interrupt")[0]["id"], "payload": "Ada"}])
    for _ in ("live", "reloaded"):
        assert client.transcript == [("user", "Hi"), ("assistant", "Hello")]
        assert [part["data"]["text"] for part in client.parts("data-user-message")] == ["Ada"]
        await client.reload()


async def test_a_call_that_the_page_owes_can_still_be_answered(serve, use_chat):
    model = ScriptedModel([call("locate", id="c"), "In Oslo"])
    options = {"body": {"tools": [LOCATE]}}
    client = await use_chat(await serve(create_app(agent(model, checkpointer=InMemorySaver()))), **options)
    await client.send("Where?")
    await client.reload(**options)
    await client.call("addToolOutput", {"tool": "locate", "toolCallId": "c", "output": "Oslo"})
    assert contents(model.seen[-1])[-1] == ("tool", "Oslo")
    assert client.transcript == [("user", "Where?"), ("assistant", "In Oslo")]


@pytest.mark.parametrize("after_approval", [False, True])
async def test_a_reload_in_mid_run(serve, use_chat, after_approval):
    def ask(state):
        if after_approval and state["messages"][-2].text == "Two":
            interrupt("Go on?")

    async def wait(state):
        if state["messages"][-2].text == "Two":
            await pause.wait(state)

    pause, first, rest = Pause(), ScriptedModel(["a", "c"]), ScriptedModel(["b", "d"])

    async def finish(state):
        return await speaker(rest)(state)

    graph = chain(speaker(first), ask, wait, finish, checkpointer=InMemorySaver())
    client = await use_chat(await serve(create_app(graph)), headers=RESUMABLE)
    await client.send("One")
    action = client.send("Two")
    if after_approval:
        await action
        action = client.go_on(resume=[{"interruptId": client.parts("data-interrupt")[0]["id"], "payload": 1}])
    sending = await client.until(action, lambda: pause.reached)
    await client.call("stop")
    await sending

    assert (await client.reload())["activeRun"]
    resuming = await client.until(client.call("resumeStream"), lambda: client.status == "streaming")
    pause.go.set()
    await resuming
    assert client.transcript == [("user", "One"), ("assistant", "a|b"), ("user", "Two"), ("assistant", "c|d")]


async def test_a_run_that_ends_just_after_the_history_was_read_is_still_replayed(serve, use_chat):
    pause, ended = Pause(), []
    graph = chain(pause.wait, speaker(ScriptedModel(["Late"])), checkpointer=InMemorySaver())
    url = await serve(create_app(graph, on_run_end=ended.append))
    client = await use_chat(url)
    async with open_stream(url, run_input("Hi", thread_id=client.id, run_id="r")):
        await eventually(lambda: pause.reached)
        await client.reload()
        pause.go.set()
        await eventually(lambda: ended)
    async with open_stream(f"{url}ai-sdk/{client.id}/stream?runId=r") as stream:
        await stream.finish()
    assert '"delta":"Late"' in stream.body


async def test_a_failed_turn_says_so_and_state_has_no_bookmark(serve, use_chat):
    class Counted(MessagesState):
        count: int

    nodes = (lambda state: {"count": 1}, speaker(ScriptedModel([["Half", ValueError()]])))
    graph = chain(*nodes, state=Counted, checkpointer=InMemorySaver())
    client = await use_chat(await serve(create_app(graph, shared_state=["count"])))
    await client.send("Hi", check=False)
    assert [part["data"] for part in client.parts("data-state")] == [{"count": 1}]
    thread = await client.reload()
    assert [part["data"] for part in client.parts("data-state")] == [thread["state"]] == [{"count": 1}]
    assert client.messages[0]["metadata"]["outcome"]["code"] == "graph_error"


async def test_pages_and_branches(serve, use_chat):
    model = ScriptedModel(lambda messages: f"re {messages[-1].text}")
    client = await use_chat(url := await serve(create_app(chat(model, checkpointer=InMemorySaver()))))
    for text in "abc":
        await client.send(text)
    await client.send("C", messageId=client.messages[4]["id"])

    async def read(**query):
        async with http_client() as http:
            thread = (
                await http.get(f"{url}threads/{client.id}", params={"dialect": "ai-sdk", **query})
            ).json()
        return thread, [message["parts"][-1]["text"] for message in thread["messages"]]

    last, shown = await read(limit=2)
    assert shown == ["b", "re b", "C", "re C"]
    first, shown = await read(limit=2, cursor=last["next"])
    assert (shown, "next" in first) == (["a", "re a"], False)

    [fork] = last["forks"]
    assert fork["messageId"] == last["messages"][2]["id"]
    older, shown = await read(branch=fork["branches"][0])
    assert shown[-2:] == ["c", "re c"]
    await client.open(messages=older["messages"])
    await client.send("d")
    assert [text for _, text in contents(model.seen[-1])] == [*shown, "d"]


async def test_a_thread_begun_in_agui_opens_in_use_chat(serve, use_chat):
    url = await serve(create_app(chat(ScriptedModel(["one", "two"]), checkpointer=InMemorySaver())))
    await post(url, run_input("a", thread_id="t"))
    client = await use_chat(url, id="t")
    await client.reload()
    await client.send("b")
    assert [text for _, text in client.transcript] == ["a", "one", "b", "two"]
