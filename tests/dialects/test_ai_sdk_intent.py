"""What useChat's requests mean for the thread, and that none of them runs anything twice."""

import pytest
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

from agui_langgraph import create_app
from agui_langgraph.testing import ScriptedModel, call
from tests.dialects.graphs import Pause, agent
from tests.graphs import chain, chat, contents, speaker
from tests.support import http_client, post


def echo():
    return ScriptedModel(lambda messages: f"re {messages[-1].text}")


def heard(model):
    return [text for kind, text in contents(model.seen[-1]) if kind == "human"]


async def test_a_tab_that_is_behind_adds_its_turn_at_the_end(serve, use_chat):
    model = echo()
    url = await serve(create_app(chat(model, checkpointer=InMemorySaver())))
    first = await use_chat(url)
    await first.send("a")
    second = await use_chat(url, id=first.id, messages=first.messages)
    await first.send("b")
    await second.send("c")
    assert heard(model) == ["a", "b", "c"]
    assert second.transcript[2:] == [("user", "c"), ("assistant", "re c")]
    await second.send("d")
    assert heard(model) == ["a", "b", "c", "d"]


@pytest.mark.parametrize("kept", [0, 2])
async def test_assistant_ui_edits_by_cutting_the_chat(serve, use_chat, kept):
    model = echo()
    client = await use_chat(await serve(create_app(chat(model, checkpointer=InMemorySaver()))))
    for text in "ab":
        await client.send(text, metadata={"custom": {}})
    await client.open(messages=client.messages[:kept])
    await client.send("x", metadata={"custom": {}})
    assert heard(model) == (["a", "x"] if kept else ["x"])


async def test_the_same_body_twice_runs_once(serve, use_chat):
    model = echo()
    url = await serve(create_app(chat(model, checkpointer=InMemorySaver())))
    client = await use_chat(url)
    await client.send("pay")
    chunks = await post(f"{url}ai-sdk", client.requests[-1])
    assert len(model.seen) == 1
    assert [chunk["delta"] for chunk in chunks if "delta" in chunk] == ["re pay"]


@pytest.mark.parametrize("how", ["regenerate", "sendMessage"])
async def test_a_retry_runs_no_finished_tool_again(serve, use_chat, how):
    paid = []

    @tool
    def pay() -> str:
        """Pay."""
        paid.append(1)
        return "Paid"

    model = ScriptedModel([call("pay"), ["Half", ConnectionError()], "All done"])
    client = await use_chat(await serve(create_app(agent(model, pay, checkpointer=InMemorySaver()))))
    await client.send("Buy it", check=False)
    await client.call(how)
    assert paid == [1]
    assert [part["output"] for part in client.parts("tool-")] == ["Paid"]
    assert [part["text"] for part in client.shown_parts() if part["type"] == "text"] == ["All done"]


async def test_the_agent_speaks_first(serve, use_chat):
    client = await use_chat(
        await serve(create_app(chat(ScriptedModel(["Welcome"]), checkpointer=InMemorySaver())))
    )
    await client.call("sendMessage")
    assert client.transcript == [("assistant", "Welcome")]
    await client.reload()
    assert client.transcript == [("assistant", "Welcome")]


@pytest.mark.parametrize("later", [[], ["a"]], ids=["at once", "after a turn"])
@pytest.mark.parametrize("is_stored", [True, False])
async def test_regenerating_a_greeting_replaces_it(serve, use_chat, is_stored, later):
    model = ScriptedModel(["Welcome", *later, "Hello"])
    graph = chat(model, checkpointer=InMemorySaver() if is_stored else None)
    client = await use_chat(await serve(create_app(graph)))
    await client.call("sendMessage")
    for text in later:
        await client.send(text)
    await client.call("regenerate", {"messageId": client.messages[0]["id"]})
    assert (client.transcript, model.seen[-1]) == ([("assistant", "Hello")], [])
    if is_stored:
        await client.reload()
        assert client.transcript == [("assistant", "Hello")]


async def test_a_message_during_a_run_is_told_so_on_screen_and_can_be_sent_again(serve, use_chat):
    pause, model = Pause(), echo()
    url = await serve(create_app(chain(pause.wait, speaker(model), checkpointer=InMemorySaver())))
    first = await use_chat(url)
    sending = await first.until(first.send("a"), lambda: pause.reached)
    second = await use_chat(url, id=first.id)
    await second.send("b", check=False)
    assert "still being written" in second.error
    assert second.transcript == [("user", "b"), ("assistant", second.error)]
    async with http_client() as http:
        body = {"id": first.id, "messages": second.messages[:1]}
        assert (await http.post(f"{url}ai-sdk", json=body)).json()["code"] == "thread_busy"

    pause.go.set()
    await sending
    await second.call("regenerate")
    assert [text for _, text in contents(model.seen[-1])] == ["a", "re a", "b"]
    assert second.transcript == [("user", "b"), ("assistant", "re b")]


async def test_the_busy_notice_outlasts_the_answer_that_was_streaming(serve, use_chat):
    pause = Pause()
    client = await use_chat(await serve(create_app(chain(pause.wait, speaker(echo())))))
    sending = await client.until(client.send("a"), lambda: pause.reached)
    await client.send("b", check=False)
    notice = client.error
    pause.go.set()
    await sending
    assert client.error is None
    assert {("assistant", notice), ("assistant", "re a")} <= set(client.transcript)


async def test_the_busy_notice_never_reaches_a_model(serve, use_chat):
    pause, model = Pause(), echo()
    url = await serve(create_app(chain(pause.wait, speaker(model))))
    first = await use_chat(url)
    sending = await first.until(first.send("a"), lambda: pause.reached)
    second = await use_chat(url, id=first.id)
    await second.send("b", check=False)
    pause.go.set()
    await sending
    await second.send("c")
    assert contents(model.seen[-1]) == [("human", "b"), ("human", "c")]


async def test_a_queued_message_is_answered_next(serve, use_chat):
    pause, model = Pause(), echo()
    graph = chain(pause.wait, speaker(model), checkpointer=InMemorySaver())
    url = await serve(create_app(graph, on_busy="queue"))
    first = await use_chat(url)
    sending = await first.until(first.send("a"), lambda: pause.reached)
    second = await use_chat(url, id=first.id)
    waiting = await second.until(second.send("b"), lambda: second.responses)
    pause.go.set()
    await sending
    await waiting
    assert heard(model) == ["a", "b"]
    assert second.transcript == [("user", "b"), ("assistant", "re b")]
