"""What a real provider class says, in the AI SDK's chat and in simple events, live and after a reload."""

import json
from uuid import uuid4

import pytest

from tests.convert.support import ODD_REPLY, models, sent, with_and_without_checkpointer
from tests.dialects.use_chat import Chat
from tests.support import http_client, of_type
from tests.support.provider_formats import EXCERPT, PAGE, QUERY, REFUSAL, b64
from tests.support.providers import Answer, Call

on_anthropic = models(among=["anthropic"])
on_chat_completions = models(among=["openai-chat"])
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


@on_anthropic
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


@on_anthropic
@with_and_without_checkpointer
async def test_use_chat_sends_back_a_conversation_that_the_provider_takes(use_chat, saver):
    thinking = Answer(reasoning=["Hm"], signature="signed", calls=[Call("call_a", "today", [])])
    chat, provider = await use_chat(thinking, SEARCHING, Answer(["Bye"]), saver=saver)
    await chat.send("Tides?")
    await chat.send("Thanks")
    request = sent(provider.requests[-1])
    assert [request.count(text) for text in ('"signed"', '"tool_use"', '"tool_result"')] == [1, 1, 1]


@on_anthropic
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


@on_anthropic
@with_and_without_checkpointer
async def test_use_chat_is_told_of_a_file_that_was_left_out(use_chat, saver):
    chat, _ = await use_chat(Answer(["No film"]), Answer(["Bye"]), saver=saver)
    await chat.send("What is this?", files=[FILM])
    assert [file["name"] for part in chat.parts("data-left-out") for file in part["data"]["files"]] == [
        "clip.mp4"
    ]
    await chat.send("Thanks")
    assert chat.said == [("helper", "Bye")]


@on_anthropic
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


@on_chat_completions
async def test_use_chat_gets_an_odd_reply_whole(use_chat):
    chat, _ = await use_chat(ODD_REPLY, Answer(["Done"]))
    await chat.send("Add")
    for _, reply in await live_and_reloaded(chat):
        assert [part["text"] for part in parts(reply, "reasoning")] == ["musing"]
        assert [part["text"] for part in parts(reply, "text")] == ["Hi 🌍", "Done"]
        assert [(part["type"], part["input"]["a"], str(part["output"])) for part in parts(reply, "tool")] == [
            ("tool-add", 1, "11"),
            ("tool-add", 2, "12"),
        ]


@on_chat_completions
async def test_simple_events_give_an_odd_reply_whole(agent_url):
    url, _ = await agent_url(ODD_REPLY, Answer(["Done"]))
    events = await simple(url, "Add")
    for kind, text in [("reasoning-delta", "musing"), ("text-delta", "Hi 🌍Done")]:
        assert "".join(event["delta"] for event in of_type(events, kind)) == text
    results = {event["toolCallId"]: event["result"] for event in of_type(events, "tool-result")}
    assert [
        (call["toolName"], results[call["toolCallId"]]) for call in of_type(events, "tool-call-start")
    ] == [
        ("add", "11"),
        ("add", "12"),
    ]


@models(among=["anthropic", "bedrock"])
@pytest.mark.parametrize(
    ("answer", "code"), [(Answer(), "empty_reply"), (Answer(["Half"], ending="overloaded"), "graph_error")]
)
async def test_an_empty_reply_and_an_overload_are_errors_to_retry(use_chat, answer, code):
    chat, _ = await use_chat(answer, Answer(["Here"]), answer)
    await chat.send("Hello", check=False)
    assert chat.status == "error"
    await chat.call("regenerate")
    assert chat.transcript == [("user", "Hello"), ("assistant", "Here")]

    *_, error = await simple(chat.url, "Hello")
    assert (error["type"], error["code"], error["retryable"]) == ("error", code, True)


@models(among=["gemini"])
async def test_audio_is_a_file_in_use_chat_and_a_component_in_simple_events(use_chat):
    chat, _ = await use_chat(*[Answer(audio=bytes(16))] * 2)
    await chat.send("Say it")
    for _, reply in await live_and_reloaded(chat):
        [file] = parts(reply, "file")
        assert file["url"].startswith("data:audio/wav;base64,")

    [media] = of_type(await simple(chat.url, "Say it"), "ui-component")
    assert [part["type"] for part in media["props"]["parts"]] == ["audio"]
