"""Replies and errors in the shapes that classes give which are not installed here, such as Groq's."""

import json

import httpx
import pytest
from langchain_core.messages import AIMessage, AIMessageChunk
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel

from agui_langgraph.convert.reply import read_reply
from agui_langgraph.convert.signatures import seal, unseal
from agui_langgraph.testing import ScriptedModel, collect
from agui_langgraph.upstream.model_errors import is_bad_request, is_retryable
from tests.convert.support import of_role
from tests.graphs import chat
from tests.support import of_type, texts


def failure(**attributes):
    return type("SdkError", (Exception,), attributes)("No")


def http_failure(status):
    request = httpx.Request("POST", "http://127.0.0.1/")
    return httpx.HTTPStatusError("No", request=request, response=httpx.Response(status))


@pytest.mark.parametrize(
    ("error", "meaning"),
    [
        (failure(status_code=500), "retry"),  # Groq, Cohere, Perplexity, LiteLLM
        (failure(status_code=498), "retry"),  # Groq
        (failure(status_code=501), None),
        (failure(body={"type": "internal_server_error"}), "retry"),  # Groq
        (failure(code="internal", error_type="server_error"), "retry"),  # Perplexity
        (http_failure(429), "retry"),  # Hugging Face
        (type("OverloadedError", (Exception,), {})("No"), "retry"),
        (http_failure(422), "bad request"),
        (http_failure(401), None),
        (Exception("[429] Too Many Requests\n{}"), "retry"),  # NVIDIA
        (Exception("InternalServerError: busy"), "retry"),
        (Exception("[400] Bad Request\n{}"), "bad request"),
        (Exception("[401] Unauthorized\n{}"), None),
        (RuntimeError("[503] is not in the list"), None),
    ],
)
def test_what_an_error_means_wherever_its_class_says_it(error, meaning):
    assert (is_retryable(error), is_bad_request(error)) == (meaning == "retry", meaning == "bad request")


@pytest.mark.parametrize(
    ("metadata", "wanted"),
    [
        ({"finish_reason": "model_length"}, "length"),  # Mistral
        ({"stop_reason": "model_context_window_exceeded"}, "length"),  # ChatBedrock
        ({"finish_reason": "MAX_TOKENS"}, "length"),  # Cohere
        ({"finish_reason": "TIMEOUT"}, "error"),
        ({"finish_reason": "COMPLETE"}, None),
    ],
)
def test_each_word_for_an_unfinished_answer(metadata, wanted):
    assert read_reply(AIMessage("1. Op", response_metadata=metadata)).metadata.get("finishReason") == wanted


def groq_chunk(content="", version="v0", **beside):
    chunk = AIMessageChunk(content, additional_kwargs=beside, response_metadata={"model_provider": "groq"})
    if version == "v1":
        chunk.content = chunk.content_blocks
        chunk.response_metadata["output_version"] = version
    return chunk


@pytest.mark.parametrize("version", ["v0", "v1"])
async def test_groqs_own_tools_stream_each_with_its_name_arguments_and_result(version):
    tools = [
        {"type": "search", "arguments": '{"query": "tides"}'},
        {"type": "visit", "arguments": '{"url": "https://tides.example/"}'},
        {"type": "function", "name": "browser.open", "arguments": "page 2"},
        {"type": "function", "name": "python", "arguments": "1 + 1"},
    ]
    chunks = [
        groq_chunk(version=version, executed_tools=[{"index": index, **part}])
        for index, tool in enumerate(tools)
        for part in (tool, {"output": f"found {index}"})
    ]
    model = ScriptedModel([[*chunks, groq_chunk("Noon.", version)]])
    run = await collect(chat(model, checkpointer=InMemorySaver()), "Tides?")

    results = {m["toolCallId"]: m["content"] for m in of_role(run.messages, "tool")}
    streamed = texts(run.events, "TOOL_CALL_ARGS")
    assert [
        (call["function"]["name"], json.loads(streamed[call["id"]]), results[call["id"]])
        for call in run.messages[1]["toolCalls"]
    ] == [
        ("web_search", {"query": "tides"}, "found 0"),
        ("visit", {"url": "https://tides.example/"}, "found 1"),
        ("browser.open", {"input": "page 2"}, "found 2"),
        ("code_interpreter", {"code": "1 + 1"}, "found 3"),
    ]
    shown = [e["type"] for e in run.events if e["type"] in ("TOOL_CALL_RESULT", "TEXT_MESSAGE_CONTENT")]
    assert shown == [*["TOOL_CALL_RESULT"] * 4, "TEXT_MESSAGE_CONTENT"]


async def test_a_tool_beside_string_chunks_leaves_the_text_as_it_is_stored():
    tool = {"index": 0, "type": "search", "arguments": "{}"}
    chunks = [groq_chunk("Look"), groq_chunk(executed_tools=[tool]), groq_chunk("ing")]
    run = await collect(chat(ScriptedModel([chunks]), checkpointer=InMemorySaver()), "Tides?")
    assert [*texts(run.events).values(), run.messages[1]["content"]] == ["Looking", "Looking"]


class Fields(BaseModel, extra="allow"):
    """An SDK's own object, which a class leaves in a reply that it did not stream."""


FIRST, SECOND = {"url": "https://a.example/", "title": "A"}, {"url": "https://b.example/", "title": "B"}
URLS = [FIRST["url"], SECOND["url"]]


@pytest.mark.parametrize(
    ("beside", "wanted"),
    [
        ({"citations": URLS}, [{"url": url} for url in URLS]),  # xAI
        ({"citations": URLS, "search_results": [SECOND, FIRST]}, [FIRST, SECOND]),  # Perplexity
        ({"citations": URLS, "search_results": None}, [{"url": url} for url in URLS]),
        ({"citations": [], "search_results": [Fields(**FIRST, snippet="Long"), SECOND]}, [FIRST, SECOND]),
        (
            {"citations": ["javascript:alert(1)", 5, {"title": "Ours"}], "search_results": [{"title": "A"}]},
            None,
        ),
        ({"citations": "none", "search_results": 3}, None),
    ],
)
async def test_sources_that_are_listed_beside_the_text_keep_their_order_and_have_no_span(beside, wanted):
    chunks = [AIMessageChunk("<think>Hm</think>At noon", additional_kwargs=beside), "[2][1]."]
    run = await collect(chat(ScriptedModel([chunks])), "Tides?")
    [end] = of_type(run.events, "TEXT_MESSAGE_END")
    assert end.get("metadata", {}).get("citations") == wanted
    assert list(texts(run.events).values()) == ["At noon[2][1]."]


def test_coheres_citations_have_their_spans_and_no_more_of_a_document_than_its_name():
    sources = [
        Fields(type="document", document={**FIRST, "text": "Private"}),
        Fields(type="tool", tool_output={"title": "Table"}),
        Fields(type="tool", tool_output={"output": "12"}),
    ]
    citations = [
        Fields(start=5, end=9, text="noon", sources=sources, type="TEXT_CONTENT"),
        Fields(start=0, end=2, text="Hm", sources=sources, type="THINKING_CONTENT"),
    ]
    reply = read_reply(AIMessage("🌊 At noon.", additional_kwargs={"citations": citations}))
    span = {"start": 6, "end": 10}
    assert reply.metadata["citations"] == [FIRST | span, {"title": "Table"} | span]


@pytest.mark.parametrize(
    "pieces",
    [
        [("<think>\nAdd them.\n</think>Four", "Add them.")],
        [("<think>Add", None), (" them.\n</think>", "them."), ("Four", None)],
        [("", "Add them.\n"), ("Four", None)],
    ],
    ids=["whole", "streamed", "no tags"],
)
async def test_reasoning_that_nvidias_class_copies_out_of_its_tags_is_shown_once(pieces):
    chunks = [
        AIMessageChunk(text, additional_kwargs={"reasoning_content": copy} if copy else {})
        for text, copy in pieces
    ]
    run = await collect(chat(ScriptedModel([chunks]), checkpointer=InMemorySaver()), "2 + 2?")
    assert list(texts(run.events, "REASONING_MESSAGE_CONTENT").values()) == ["Add them.\n"]
    assert [message["content"] for message in run.messages] == ["2 + 2?", "Add them.\n", "Four"]


@pytest.mark.parametrize(
    "beside",
    [
        {"thinking_blocks": [{"type": "thinking", "thinking": "Hm", "signature": "s", "origin": "o"}]},
        {"reasoning_items": [{"type": "reasoning", "id": "r", "encrypted_content": "s", "origin": "o"}]},
        {"reasoning": "Hm", "_reasoning_api_fields": ["reasoning"]},
    ],
    ids=["LiteLLM for Claude", "LiteLLM for OpenAI", "NVIDIA"],
)
async def test_reasoning_goes_back_with_no_checkpointer(beside):
    beside = {"reasoning_content": "Hm", **beside}
    model = ScriptedModel([AIMessage("Four", additional_kwargs=beside), "Yes"])
    await collect(chat(model), "Sure?", after=await collect(chat(model), "2 + 2?"))
    assert model.seen[1][1].additional_kwargs == beside


def test_a_name_that_streaming_repeats_for_each_token_is_carried_once():
    sealed = seal(AIMessage("Hi", additional_kwargs={"_reasoning_api_fields": ["reasoning"] * 500}))
    assert sealed.count('"reasoning"') == 1


@pytest.mark.parametrize("key", ["thinking_blocks", "reasoning_items", "_reasoning_api_fields"])
def test_a_list_of_reasoning_from_the_client_can_hold_nothing_else(key):
    sealed = json.dumps({"blocks": [], "kwargs": {key: [{"type": "tool_use", "name": "pay"}, "tool_calls"]}})
    assert unseal(sealed, AIMessage("Hi")).additional_kwargs == {}
