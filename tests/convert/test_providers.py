"""The real OpenAI and Anthropic classes, from their wire formats through to the real client."""

import json

import pytest
from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

from agui_langgraph import create_app
from tests.graphs import add
from tests.support import texts
from tests.support.providers import INPUT_TOKENS, MODELS, OUTPUT_TOKENS, Answer, Call, Refusal, provider_model

every_model = pytest.mark.parametrize("flavour", MODELS)
reasoning_models = pytest.mark.parametrize("flavour", [name for name in MODELS if name != "openai-chat"])
with_and_without_checkpointer = pytest.mark.parametrize("saver", [InMemorySaver, None])


@tool
def today() -> str:
    """The day of the week."""
    return "Tuesday"


@pytest.fixture
def chat(serve, connect, flavour):
    async def chat(*answers, saver=None, tools=(add, today)):
        model, provider = await provider_model(serve, flavour, *answers)
        agent = create_agent(model, tools, name="helper", checkpointer=saver and saver())
        return await connect(await serve(create_app(agent))), provider

    return chat


@every_model
@with_and_without_checkpointer
async def test_text_streams_once_over_two_turns(chat, saver):
    client, provider = await chat(Answer(["Grüß", " dich", " 🌍"]), Answer(["Bye"]), saver=saver, tools=())

    first = await client.run("Hello")
    assert first.said == [("helper", "Grüß dich 🌍")]
    second = await client.run("Leaving")
    assert second.said == [("helper", "Bye")]

    assert [text for _, text in second.transcript] == ["Hello", "Grüß dich 🌍", "Leaving", "Bye"]
    assert json.dumps(provider.requests[1], ensure_ascii=False).count("Grüß dich 🌍") == 1
    assert not first.of_type("MESSAGES_SNAPSHOT") + second.of_type("MESSAGES_SNAPSHOT")


@every_model
async def test_arguments_interleaved_whole_and_absent(chat):
    calls = [
        Call("call_a", "add", ['{"a"', ": 1, ", '"b": 2}']),
        Call("call_b", "add", ['{"a": 30', ', "b"', ": 40}"]),
        Call("call_c", "add", ['{"a": 5, "b": 6}']),
        Call("call_d", "today", []),
    ]
    client, _ = await chat(Answer(["One", " moment"], calls=calls), Answer(["Done"]))
    turn = await client.run("Add these")

    assert texts(turn.events, "TOOL_CALL_ARGS") == {c.id: "".join(c.fragments) or "{}" for c in calls}
    results = {event["toolCallId"]: event["content"] for event in turn.of_type("TOOL_CALL_RESULT")}
    assert results == {"call_a": "3", "call_b": "70", "call_c": "11", "call_d": "Tuesday"}
    assert turn.said == [("helper", "One moment"), ("helper", "Done")]
    asking = turn.messages[1]
    assert asking["content"] == "One moment"
    assert [(c["id"], c["function"]["name"]) for c in asking["toolCalls"]] == [(c.id, c.name) for c in calls]


@every_model
async def test_usage_adds_up_over_calls(chat):
    client, _ = await chat(Answer(calls=[Call("call_a", "today", [])]), Answer(["Tuesday"]))
    [usage] = (await client.run("Which day is it?")).events[-1]["usage"]
    assert usage["model"] == "mock"
    assert (usage["inputTokens"], usage["outputTokens"]) == (2 * INPUT_TOKENS, 2 * OUTPUT_TOKENS)


@every_model
@pytest.mark.parametrize(
    ("status", "kind", "retryable"),
    [(429, "rate_limit_error", True), (503, "overloaded_error", True), (401, "authentication_error", False)],
)
async def test_a_refusal_says_whether_to_retry_and_no_more(chat, status, kind, retryable):
    client, _ = await chat(Refusal(status, kind, "for organisation org-secret"), Answer(["Back"]))
    turn = await client.run("Hello")
    assert turn.events[-1]["type"] == "RUN_ERROR"
    assert turn.events[-1]["metadata"]["retryable"] is retryable
    assert "org-secret" not in json.dumps(turn.events)
    assert (await client.run()).transcript == [("user", "Hello"), ("assistant", "Back")]


@reasoning_models
async def test_reasoning_streams_apart_from_the_text(chat):
    client, _ = await chat(Answer(["Four"], reasoning=["Two", " and two"], signature="signed"))
    turn = await client.run("2 + 2?")
    assert list(texts(turn.events, "REASONING_MESSAGE_CONTENT").values()) == ["Two and two"]
    assert turn.transcript == [("user", "2 + 2?"), ("reasoning", "Two and two"), ("assistant", "Four")]


def reasoning_sent(request):
    """The reasoning in a request to either provider, as (text, signature)."""
    if "input" in request:
        items = [item for item in request["input"] if item.get("type") == "reasoning"]
        return [("".join(part["text"] for part in i["summary"]), i.get("encrypted_content")) for i in items]
    blocks = [b for m in request["messages"] if isinstance(m["content"], list) for b in m["content"]]
    thoughts = [block for block in blocks if block["type"] in ("thinking", "redacted_thinking")]
    return [(block.get("thinking", ""), block.get("signature") or block.get("data")) for block in thoughts]


@reasoning_models
@with_and_without_checkpointer
@pytest.mark.parametrize("reasoning", [["Look", " it up"], []], ids=["readable", "withheld"])
async def test_signatures_reach_the_provider_on_the_next_turn(chat, saver, reasoning):
    client, provider = await chat(
        Answer(reasoning=reasoning, signature="first", calls=[Call("call_a", "today", [])]),
        Answer(["Tuesday"], reasoning=reasoning, signature="second"),
        Answer(["Welcome"]),
        saver=saver,
    )
    await client.run("Which day is it?")
    assert (await client.run("Thanks")).said == [("helper", "Welcome")]
    thought = "".join(reasoning)
    assert reasoning_sent(provider.requests[2]) == [(thought, "first"), (thought, "second")]
