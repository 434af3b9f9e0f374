"""Each provider's real class, from its wire format through to the real client, and again after a reload."""

import asyncio
import base64
import gc
import json

import pytest
from copilotkit import CopilotKitMiddleware
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from agui_langgraph import create_app
from agui_langgraph.convert.messages import NO_RESULT
from tests.convert.support import PLAIN, models, of_role, sent, with_and_without_checkpointer
from tests.graphs import add, chain
from tests.support import eventually, texts
from tests.support.manual import snippets
from tests.support.provider_formats import (
    EXCERPT,
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    PAGE,
    QUERY,
    REFUSAL,
    WITHHELD,
    b64,
)
from tests.support.providers import CHAT_API, Answer, Call, Endless, Provider, Refusal, provider_model

pytestmark = pytest.mark.filterwarnings("ignore:(?s).*Output may vary each run")


@models()
async def test_text_streams_once_over_two_turns(chat):
    client, provider = await chat(Answer(["Grüß", " dich", " 🌍"]), Answer(["Bye"]), tools=())

    first = await client.run("Hello")
    assert first.said == [("helper", "Grüß dich 🌍")]
    second = await client.run("Leaving")
    assert second.said == [("helper", "Bye")]

    assert [text for _, text in second.transcript] == ["Hello", "Grüß dich 🌍", "Leaving", "Bye"]
    assert sent(provider.requests[1]).count("Grüß dich 🌍") == 1


@models()
async def test_arguments_interleaved_whole_and_absent(chat):
    calls = [
        Call("call_a", "add", ['{"a"', ": 1, ", '"b": 2}']),
        Call("call_b", "add", ['{"a": 30', ', "b"', ": 40}"]),
        Call("call_c", "add", ['{"a": 5, "b": 6}']),
        Call("call_d", "today", []),
    ]
    client, _ = await chat(Answer(["One", " moment"], calls=calls), Answer(["Done"]))
    turn = await client.run("Add these")

    streamed = texts(turn.events, "TOOL_CALL_ARGS")
    results = {event["toolCallId"]: event["content"] for event in turn.of_type("TOOL_CALL_RESULT")}
    cards = [
        (c["function"]["name"], json.loads(streamed[c["id"]]), results[c["id"]])
        for c in turn.messages[1]["toolCalls"]
    ]
    assert cards == [
        (c.name, c.args, out) for c, out in zip(calls, ["3", "70", "11", "Tuesday"], strict=True)
    ]
    assert turn.said == [("helper", "One moment"), ("helper", "Done")]
    [usage] = turn.events[-1]["usage"]
    assert (usage["inputTokens"], usage["outputTokens"]) == (2 * INPUT_TOKENS, 2 * OUTPUT_TOKENS)


@models(among=PLAIN)
async def test_a_failed_request_says_whether_to_retry_and_no_more(chat):
    failures = {429: "rate_limit_error", 503: "overloaded_error", 401: "authentication_error"}
    refusals = [Refusal(status, kind, "for organisation org-secret") for status, kind in failures.items()]
    client, _ = await chat(*refusals, Answer(["Back"]))
    turns = [await client.run("Hello"), await client.run(), await client.run()]
    assert [turn.events[-1]["metadata"]["retryable"] for turn in turns] == [True, True, False]
    assert "org-secret" not in json.dumps([turn.events for turn in turns])
    assert (await client.run()).transcript == [("user", "Hello"), ("assistant", "Back")]


@models("openai", "anthropic", "gemini", "bedrock", "invoke-model", "deepseek", among=PLAIN)
async def test_overload_in_mid_stream_is_retryable(chat):
    client, _ = await chat(Answer(["Half"], ending="overloaded"))
    end = (await client.run("Hello")).events[-1]
    assert (end["type"], end["metadata"]["retryable"]) == ("RUN_ERROR", True)


@models("openai-responses", "anthropic", "gemini", "bedrock", "invoke-model", "ollama", "deepseek")
async def test_reasoning_streams_apart_from_the_text(chat, reload):
    thought = ["First.\n\n", "**Second**"]
    client, _ = await chat(Answer(["Four"], reasoning=thought, signature="signed"))
    turn = await client.run("2 + 2?")
    assert list(texts(turn.events, "REASONING_MESSAGE_CONTENT").values()) == ["".join(thought)]
    wanted = [("user", "2 + 2?"), ("reasoning", "".join(thought)), ("assistant", "Four")]
    assert turn.transcript == [(m["role"], m["content"]) for m in await reload(client)] == wanted


@models("openai-responses", "anthropic", "gemini", "bedrock")
@pytest.mark.parametrize(
    ("saver", "reasoning"),
    [(InMemorySaver, ["Look", " it up"]), (None, ["Look", " it up"]), (None, [])],
    ids=["checkpointer", "readable", "withheld"],
)
async def test_signatures_reach_the_provider_on_the_next_turn(chat, flavour, saver, reasoning):
    client, provider = await chat(
        Answer(reasoning=reasoning, signature="first", calls=[Call("call_a", "today", [])]),
        Answer(["Tuesday"], reasoning=reasoning, signature="second"),
        Answer(["Welcome"]),
        saver=saver,
    )
    await client.run("Which day is it?")
    assert (await client.run("Thanks")).said == [("helper", "Welcome")]
    request = sent(provider.requests[2])
    for signature in ("first", "second"):
        if flavour.startswith("gemini"):
            signature = b64(signature)
        elif flavour.startswith("bedrock") and not reasoning:
            signature = b64(WITHHELD + signature.encode())
        assert request.count(f'"{signature}"') == 1
    assert request.count("Look it up") == (2 if reasoning else 0) or flavour == "gemini-v1"


@models("ollama")
@with_and_without_checkpointer
async def test_unsigned_reasoning_goes_back_too(chat, saver):
    client, provider = await chat(Answer(["Four"], reasoning=["Add", " them"]), Answer(["Yes"]), saver=saver)
    await client.run("2 + 2?")
    await client.run("Sure?")
    assert provider.requests[1]["messages"][1]["thinking"] == "Add them"


@with_and_without_checkpointer
async def test_deepseek_gets_its_reasoning_from_the_manuals_subclass(serve, connect, saver):
    provider = Provider(
        Answer(reasoning=["Look", " it up"], calls=[Call("call_a", "add", ['{"a": 1, "b": 2}'])]),
        Answer(["3"], reasoning=["Say it"]),
        Answer(["Welcome"]),
    )
    [remedy] = [code for code in snippets("providers.md", "python") if "(ChatDeepSeek)" in code]
    exec(remedy, names := {})
    model = names["ChatDeepSeekWithReasoning"](base_url=await serve(provider, lifespan="off"), **CHAT_API)
    client = await connect(
        await serve(create_app(create_agent(model, [add], checkpointer=saver and saver())))
    )
    await client.run("1 + 2?")
    await client.run("Thanks")
    given = [[m["reasoning_content"] for m in of_role(r["messages"], "assistant")] for r in provider.requests]
    assert given == [[], ["Look it up"], ["Look it up", "Say it"]]


@models("openai-responses", "anthropic", "gemini", "bedrock", "invoke-model")
async def test_a_citation_has_its_source_and_span(chat, reload, flavour):
    pieces = ["🌊 Süd: ", "high at", " noon", ", then low."]
    client, _ = await chat(Answer(pieces, cites="high at noon"))
    turn = await client.run("Tides?")

    assert turn.said == [("helper", "".join(pieces))]
    excerpt = {"citedText": EXCERPT} if flavour.startswith(("anthropic", "bedrock", "invoke")) else {}
    # The wave is two units of UTF-16.
    wanted = [{**PAGE, **excerpt, "start": 8, "end": 20}]
    assert turn.of_type("TEXT_MESSAGE_END")[-1]["metadata"]["citations"] == wanted
    for messages in (turn.messages, await reload(client)):
        assert (messages[-1]["content"], messages[-1]["metadata"]["citations"]) == ("".join(pieces), wanted)


@models("openai-responses", "anthropic", "gemini", "bedrock")
@with_and_without_checkpointer
async def test_a_tool_that_the_provider_runs(chat, reload, saver):
    searching = Answer(["It is at noon."], before_tool="I will look.")
    client, provider = await chat(searching, Answer(["Bye"]), saver=saver)
    # A page's tool of the same name must not be asked to run.
    names = ("web_search", "code_interpreter", "nova_grounding")
    turn = await client.run(
        "Tides?", tools=[{"name": name, "description": "", "parameters": {}} for name in names]
    )

    assert turn.outcome == {"type": "success"}
    assert turn.said == [("helper", "I will look.\n\nIt is at noon.")]
    for messages in (turn.messages, await reload(client)) if saver else (turn.messages,):
        [reply], [result] = of_role(messages, "assistant"), of_role(messages, "tool")
        [call] = reply["toolCalls"]
        assert reply["content"] == "I will look.\n\nIt is at noon."
        assert call["metadata"]["providerExecuted"] is True
        assert QUERY in call["function"]["arguments"]
        assert (result["toolCallId"], result["metadata"]["status"]) == (call["id"], "success")
        assert PAGE["url"] in result["content"]
        assert "opaque" not in result["content"]

    assert (await client.run("Thanks")).said == [("helper", "Bye")]
    for as_the_graphs_own in (
        "function_call",
        '"tool_use"',
        '"tool_result"',
        "functionCall",
        "functionResponse",
    ):
        assert as_the_graphs_own not in sent(provider.requests[1])


@models(among=PLAIN)
async def test_an_answer_that_was_cut_off_says_so(chat, reload, flavour):
    endings = {"length": "length"} | ({} if flavour == "ollama" else {"filtered": "content-filter"})
    client, _ = await chat(*(Answer(["1. Op"], ending=ending) for ending in endings), Answer(["Whole"]))
    for reason in [*endings.values(), None]:
        turn = await client.run("Go")
        assert turn.of_type("TEXT_MESSAGE_END")[-1].get("metadata", {}).get("finishReason") == reason
    replies = of_role(await reload(client), "assistant")
    assert [reply["metadata"].get("finishReason") for reply in replies] == [*endings.values(), None]


@models("openai", "anthropic", "gemini", "deepseek")
async def test_a_refusal_is_shown(chat, reload, flavour):
    client, _ = await chat(Answer(ending="refused"), Answer(["Yes"]))
    has_words = flavour.startswith(("openai-responses", "anthropic"))
    text = REFUSAL if has_words else "The model declined to answer."
    turn = await client.run("Do harm")
    assert turn.said == [("helper", text)]
    for *_, reply in (turn.messages, await reload(client)):
        about = reply["metadata"]
        assert (reply["content"], about["refusal"], about["finishReason"]) == (text, True, "content-filter")
    assert (await client.run("Then do good")).said == [("helper", "Yes")]


@models(among=PLAIN)
async def test_an_empty_reply_is_an_error_that_can_be_retried(chat):
    client, _ = await chat(Answer(), Answer(["Here"]))
    end = (await client.run("Hello")).events[-1]
    assert (end["type"], end.get("code")) == ("RUN_ERROR", "empty_reply")
    assert end["metadata"]["retryable"]
    assert (await client.run()).transcript == [("user", "Hello"), ("assistant", "Here")]


@models("gemini")
async def test_audio_is_kept(chat, reload):
    client, _ = await chat(Answer(audio=b"\x01\x02" * 8))
    for *_, media in ((await client.run("Say it")).messages, await reload(client)):
        [part] = media["content"]["parts"]
        assert (part["type"], part["source"]["mimeType"]) == ("audio", "audio/wav")
        assert base64.b64decode(part["source"]["value"]).endswith(b"\x01\x02" * 8)


@models("openai-chat", "ollama")
async def test_think_tags_are_reasoning(chat, reload):
    client, _ = await chat(Answer(["<th", "ink>\nmus", "ing</", "think>\n", "\nUse <think>", " tags"]))
    turn = await client.run("Hello")
    assert turn.said == [("helper", "Use <think> tags")]
    wanted = [("user", "Hello"), ("reasoning", "musing"), ("assistant", "Use <think> tags")]
    assert turn.transcript == [(m["role"], m["content"]) for m in await reload(client)] == wanted


@models("openai-chat", "deepseek")
async def test_an_emoji_split_across_chunks(chat, reload):
    call = Call("call_a", "add", ['{"a": 1, "b": 2, "note": "\ud83c', '\udf0d"}'])
    client, provider = await chat(Answer(["Hi \ud83c", "\udf0d", "!"], calls=[call]), Answer(["Done"]))
    turn = await client.run("Hello")
    assert turn.said[0] == ("helper", "Hi 🌍!")
    assert json.loads(texts(turn.events, "TOOL_CALL_ARGS")["call_a"])["note"] == "🌍"
    assert (await reload(client))[1]["content"] == "Hi 🌍!"
    assert sent(provider.requests[1]).count("🌍") == 2


ODD_CALLS = {
    "no id": [("", "add"), ("", "add")],
    "one id twice": [("x", "add"), ("x", "add")],
    "a name in two chunks": [("a", "a|dd"), ("b", "ad|d")],
}


@models("openai-chat")
@with_and_without_checkpointer
@pytest.mark.parametrize("oddity", ODD_CALLS)
async def test_odd_calls_get_one_card_and_one_result_each(chat, saver, oddity):
    calls = [Call(*call, [f'{{"a": {n},', ' "b": 10}']) for n, call in enumerate(ODD_CALLS[oddity])]
    client, provider = await chat(Answer(calls=calls), Answer(["Done"]), Answer(["Bye"]), saver=saver)
    turn = await client.run("Add")

    assert [event["toolCallName"] for event in turn.of_type("TOOL_CALL_START")] == ["add", "add"]
    results = {result["toolCallId"]: result["content"] for result in of_role(turn.messages, "tool")}
    assert [results[call["id"]] for call in turn.messages[1]["toolCalls"]] == ["10", "11"]
    await client.run("Thanks")
    for request in provider.requests[1:]:
        results = {
            result["tool_call_id"]: result["content"] for result in of_role(request["messages"], "tool")
        }
        assert [results[call["id"]] for call in request["messages"][1]["tool_calls"]] == ["10", "11"]
        assert "" not in results


@models("anthropic", "openai-responses", "bedrock", among=PLAIN)
async def test_a_repeated_id_is_mended_in_the_content_blocks_too(chat):
    calls = [Call("twice", "add", [f'{{"a": {n}, "b": 10}}']) for n in range(2)]
    client, provider = await chat(Answer(calls=calls), Answer(["Done"]))
    turn = await client.run("Add")
    ids = [call["id"] for call in turn.messages[1]["toolCalls"]]
    # Each id is in the request twice: on its call and on its result.
    assert [sent(provider.requests[1]).count(f'"{call_id}"') for call_id in set(ids)] == [2, 2]


@models("bedrock", "invoke-model", "gemini", "ollama", among=PLAIN)
async def test_stop_closes_the_connection_without_a_garbage_collection(chat):
    client, provider = await chat(Endless(0.01))
    gc.disable()
    try:
        await client.run("Go on", abort_after="more more")
        await eventually(lambda: provider.hung_up_at, timeout=10)
    finally:
        gc.enable()


@models("openai-responses", "anthropic", "bedrock")
async def test_stop_while_copilotkit_has_parked_a_call_leaves_a_clean_request(serve, connect, flavour):
    began = asyncio.Event()

    async def slow() -> str:
        """Never ends."""
        began.set()
        return await asyncio.Future()

    calls = [Call("call_page", "paint", []), Call("call_slow", "slow", [])]
    model, provider = await provider_model(serve, flavour, Answer(calls=calls), Answer(["Fine"]))
    agent = create_agent(model, [slow], middleware=[CopilotKitMiddleware()], checkpointer=InMemorySaver())
    client = await connect(await serve(create_app(agent, on_busy="queue")))
    tools = [{"name": "paint", "description": "Paint.", "parameters": {"type": "object", "properties": {}}}]
    running = asyncio.create_task(client.run("Go", tools=tools))
    await began.wait()
    await client.abort()
    await running

    turn = await client.run("Never mind", tools=tools)
    assert sorted(result["toolCallId"] for result in of_role(turn.messages, "tool")) == [
        "call_page",
        "call_slow",
    ]
    # An id is on a call and on its result, or, if the middleware has removed the call altogether, on neither.
    assert [sent(provider.requests[1]).count(f'"{call.id}"') for call in calls] in ([2, 2], [0, 2])


@models("gemini", among=PLAIN)
async def test_media_too_large_for_the_client_does_not_fail_the_run(chat):
    client, _ = await chat(Answer(["Listen"], audio=bytes(8_000_000)))
    turn = await client.run("Say a lot")
    assert (turn.outcome["type"], turn.said) == ("success", [("helper", "Listen")])


@models("anthropic", "bedrock", among=PLAIN)
async def test_a_node_gets_plain_text_as_it_would_without_streaming(serve, connect, flavour):
    model, _ = await provider_model(serve, flavour, Answer(["All", " done"]))
    got = []

    async def answer(state):
        got.append((reply := await model.bind_tools([add]).ainvoke(state["messages"])).content)
        return {"messages": [reply]}

    turn = await (await connect(await serve(create_app(chain(answer))))).run("Hi")
    assert (got, turn.transcript[-1]) == (["All done"], ("assistant", "All done"))


@models("ollama")
@pytest.mark.parametrize(("saver", "is_stopped"), [(None, False), (InMemorySaver, True)])
async def test_results_go_back_in_the_order_of_their_calls(chat, saver, is_stopped):
    """A chat template that writes no ids leaves the model nothing else to pair them by."""
    may_end = asyncio.Event()

    async def weather(city: str) -> str:
        """The weather."""
        if city == "Cork":
            await may_end.wait()
        return f"Rain in {city}"

    calls = [Call(city, "weather", [json.dumps({"city": city})]) for city in ("Cork", "Oslo")]
    answers = Answer(calls=calls), Answer(["Wet"]), Answer(["Bye"])
    client, provider = await chat(*answers, tools=[weather], saver=saver, on_busy="queue")
    if is_stopped:
        await client.run("Weather?", abort_after="TOOL_CALL_RESULT")
    else:
        may_end.set()
        await client.run("Weather?")
        client.messages[2:4] = sorted(client.messages[2:4], key=lambda result: "Cork" in result["content"])
    await client.run("Thanks")
    results = [result["content"] for result in of_role(provider.requests[-1]["messages"], "tool")]
    assert results == [NO_RESULT if is_stopped else "Rain in Cork", "Rain in Oslo"]
