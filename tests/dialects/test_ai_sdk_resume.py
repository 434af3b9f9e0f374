"""Stopping and resuming a useChat response."""

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

from agui_langgraph import Caller, Limits, create_app, ui
from agui_langgraph.testing import ScriptedModel, call
from tests.dialects.graphs import Pause, agent, calls
from tests.dialects.use_chat import RESUMABLE
from tests.graphs import add, chain, chat, contents, speaker
from tests.support import eventually, http_client


async def test_stop_cancels_the_run_and_the_chat_goes_on(serve, use_chat, saver):
    ended = []
    model = ScriptedModel([["Once upon", 60.0], "Fine"])
    client = await use_chat(await serve(create_app(chat(model, checkpointer=saver), on_run_end=ended.append)))
    sending = await client.until(client.send("A story"), "Once upon")
    await client.call("stop")
    await sending
    await eventually(lambda: ended)
    await client.send("Shorter")
    assert contents(model.seen[-1]) == [("human", "A story"), ("ai", "Once upon"), ("human", "Shorter")]
    assert client.transcript[1:] == [("assistant", "Once upon"), ("user", "Shorter"), ("assistant", "Fine")]


async def test_a_resumable_run_is_stopped_through_the_cancel_route(serve, use_chat):
    url = await serve(create_app(chat(ScriptedModel([["Once upon", 60.0]]))))
    client = await use_chat(url, headers=RESUMABLE)
    sending = await client.until(client.send("A story"), "Once upon")
    async with http_client() as http:
        run_id = client.messages[-1]["metadata"]["runId"]
        assert (await http.post(f"{url}threads/{client.id}/runs/{run_id}/cancel")).json() == {
            "wasRunning": True
        }
    await sending
    assert [(part["text"], part["state"]) for part in client.parts("text")] == [("Once upon", "done")]


@pytest.mark.parametrize("reloads", [False, True])
@pytest.mark.parametrize("log_bytes", [Limits().log_bytes, 4000])
async def test_resume_rebuilds_the_message_once(serve, use_chat, saver, reloads, log_bytes):
    def draw(state):
        ui.mount("table", {"rows": [1]})

    pause, text = Pause(), "word " * 60 + "end"
    model = ScriptedModel([call("add", {"a": 1, "b": 2}), text], delay=0.001)

    async def work(state):
        return await agent(model, add).ainvoke(state)

    graph = chain(draw, work, pause.wait, speaker(ScriptedModel(["The rest"])), checkpointer=saver)
    url = await serve(create_app(graph, limits=Limits(log_bytes=log_bytes)))
    client = await use_chat(url, id="a/b c", headers=RESUMABLE)
    sending = await client.until(client.send("Go"), "word")
    await client.call("stop")
    await sending
    await eventually(lambda: pause.reached)

    if reloads:
        client = await use_chat(url, id=client.id, messages=client.messages[:1])
    resuming = await client.until(client.call("resumeStream"), lambda: client.status == "streaming")
    pause.go.set()
    await resuming
    assert client.transcript == [("user", "Go"), ("assistant", f"{text}|The rest")]
    assert [part["output"] for part in client.parts("tool-")] == ["3"]
    assert [part["data"]["props"] for part in client.parts("data-component")] == [{"rows": [1]}]

    messages = client.messages
    await client.call("resumeStream")
    assert client.messages == messages


async def test_resume_after_an_approval_replays_the_earlier_run_too(serve, use_chat):
    pause = Pause()

    @tool
    async def send(to: str) -> str:
        """Send it."""
        await pause.wait(None)
        return "Sent"

    made = calls(call("send", {"to": "a"}), call("send", {"to": "b"}))
    model = ScriptedModel([call("add", {"a": 1, "b": 2}, text="First"), made, "Done"])
    approval = HumanInTheLoopMiddleware({"send": True})
    graph = agent(model, add, send, checkpointer=InMemorySaver(), middleware=[approval])
    client = await use_chat(await serve(create_app(graph)), headers=RESUMABLE)
    await client.send("Go")
    first, second = client.parts("tool-send")
    await client.approve(first, False)
    approving = await client.until(client.approve(second), lambda: pause.reached)
    await client.call("stop")
    await approving

    resuming = await client.until(
        client.call("resumeStream", check=False), lambda: client.status == "streaming"
    )
    pause.go.set()
    await resuming
    assert (client.error, client.transcript) == (None, [("user", "Go"), ("assistant", "First|Done")])
    assert [p["state"] for p in client.parts("tool-")] == [
        "output-available",
        "output-denied",
        "output-available",
    ]
    assert all("approval" in part for part in client.parts("tool-send")[:1])


async def test_another_caller_finds_nothing_to_resume(serve, use_chat):
    graph = chat(ScriptedModel([["Private", 60.0]]))
    url = await serve(create_app(graph, authenticate=lambda request: Caller(request.headers["x-user"])))
    owner = await use_chat(url, headers={"x-user": "ada"})
    sending = await owner.until(owner.send("Hi"), "Private")
    async with http_client() as http:
        assert (
            await http.get(f"{url}ai-sdk/{owner.id}/stream", headers={"x-user": "bob"})
        ).status_code == 204
    await owner.call("stop")
    await sending


@pytest.mark.parametrize("log_bytes", [1000, 30_000])
async def test_a_thread_that_fills_its_log_still_runs(serve, use_chat, saver, log_bytes):
    model = ScriptedModel([call("add", {"a": 1, "b": 2}), ["long " * 4000], "Short"])
    graph = agent(model, add, checkpointer=saver)
    client = await use_chat(await serve(create_app(graph, limits=Limits(log_bytes=log_bytes))))
    await client.send("One")
    await client.send("Two")
    assert client.transcript[2:] == [("user", "Two"), ("assistant", "Short")]
