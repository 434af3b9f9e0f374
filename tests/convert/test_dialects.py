"""What a real provider class says, in the AI SDK's chat and in simple events, live and after a reload."""

import json
from uuid import uuid4

import pytest

from tests.convert.support import models, sent, with_and_without_checkpointer
from tests.dialects.use_chat import Chat
from tests.support import http_client
from tests.support.provider_formats import EXCERPT, PAGE, QUERY, REFUSAL, b64
from tests.support.providers import Answer, Call

pytestmark = models("anthropic", among=["anthropic"])
SEARCHING = Answer(["It is ", "at noon", "."], before_tool="I will look.", cites="at noon")
SAID = "I will look.\n\nIt is at noon."
FILM = {
    "type": "file",
    "mediaType": "video/mp4",
    "filename": "clip.mp4",
    "url": f"data:video/mp4;base64,{b64('film')}",
}


@pytest.fixture
def use_chat(agent_url, teardown):
    async def use_chat(*answers, **options):
        url, provider = await agent_url(*answers, **options)
        chat = Chat("ai-7", url, str(uuid4()))
        await chat.open()
        teardown.push_async_callback(chat.close)
        return chat, provider

    return use_chat


async def live_and_reloaded(chat):
    async with http_client() as http:
        history = await http.get(f"{chat.url}threads/{chat.id}", params={"dialect": "ai-sdk"})
    return chat.messages, history.json()["messages"]


def parts(message, kind):
    return [part for part in message["parts"] if kind in part["type"]]


async def simple(url, text):
    async with http_client() as http:
        response = await http.post(f"{url}simple", json={"messages": [{"role": "user", "content": text}]})
    return [json.loads(line[5:]) for line in response.text.splitlines() if line.startswith("data:")]


async def test_use_chat_gets_sources_and_the_providers_tool(use_chat):
    chat, _ = await use_chat(SEARCHING)
    await chat.send("Tides?")
    assert chat.tool_calls == []
    for _, reply in await live_and_reloaded(chat):
        [source], [tool] = parts(reply, "source-url"), parts(reply, "tool")
        assert {key: source[key] for key in PAGE} == PAGE
        assert (tool["state"], tool["providerExecuted"], tool["input"]) == (
            "output-available",
            True,
            {"query": QUERY},
        )
        assert "".join(part["text"] for part in parts(reply, "text")) == SAID


@with_and_without_checkpointer
async def test_use_chat_sends_back_a_conversation_that_the_provider_takes(use_chat, saver):
    thinking = Answer(reasoning=["Hm"], signature="signed", calls=[Call("call_a", "today", [])])
    chat, provider = await use_chat(thinking, SEARCHING, Answer(["Bye"]), saver=saver)
    await chat.send("Tides?")
    await chat.send("Thanks")
    request = sent(provider.requests[-1])
    assert [request.count(text) for text in ('"signed"', '"tool_use"', '"tool_result"')] == [1, 1, 1]


async def test_use_chat_gets_finish_reasons_and_refusals(use_chat):
    chat, _ = await use_chat(Answer(["1. Op"], ending="length"), Answer(ending="refused"))
    await chat.send("Go")
    await chat.send("Do harm")
    live, reloaded = await live_and_reloaded(chat)
    assert [m["metadata"]["finishReason"] for m in reloaded[1::2]] == ["length", "content-filter"]
    for messages in (live, reloaded):
        about = [parts(m, "text")[0]["providerMetadata"]["agui"] for m in messages[1::2]]
        assert [(each["finishReason"], each.get("refusal")) for each in about] == [
            ("length", None),
            ("content-filter", True),
        ]
        assert parts(messages[-1], "text")[0]["text"] == REFUSAL


@with_and_without_checkpointer
async def test_use_chat_is_told_of_a_file_that_was_left_out(use_chat, saver):
    chat, _ = await use_chat(Answer(["No film"]), Answer(["Bye"]), saver=saver)
    await chat.send("What is this?", files=[FILM])
    assert [file["name"] for part in chat.parts("data-left-out") for file in part["data"]["files"]] == [
        "clip.mp4"
    ]
    await chat.send("Thanks")
    assert chat.said == [("helper", "Bye")]


async def test_simple_events_have_sources_the_providers_tool_and_how_a_reply_ended(agent_url):
    url, _ = await agent_url(SEARCHING, Answer(ending="refused"))
    events = await simple(url, "Tides?")
    last = {event["type"]: event for event in events}
    assert "".join(event["delta"] for event in events if event["type"] == "text-delta") == SAID
    assert last["source"].items() >= {**PAGE, "citedText": EXCERPT, "start": 20, "end": 27}.items()
    assert last["tool-call-start"]["providerExecuted"] is True
    assert PAGE["url"] in json.dumps(last["tool-result"])

    last = {event["type"]: event for event in await simple(url, "Do harm")}
    assert (last["message-info"]["refusal"], last["finish"]["finishReason"]) == (True, "content-filter")
