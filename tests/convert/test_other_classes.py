"""Replies and errors in the shapes that classes give which are not installed here, such as Groq's."""

import json

import httpx
import pytest
from langchain_core.messages import AIMessage, AIMessageChunk
from langgraph.checkpoint.memory import InMemorySaver

from agui_langgraph.convert.reply import read_reply
from agui_langgraph.testing import ScriptedModel, collect
from agui_langgraph.upstream.model_errors import is_bad_request, is_retryable
from tests.convert.support import of_role
from tests.graphs import chat
from tests.support import texts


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
