"""Replies and errors in the shapes that classes give which are not installed here, such as Groq's."""

import httpx
import pytest
from langchain_core.messages import AIMessage

from agui_langgraph.convert.reply import read_reply
from agui_langgraph.upstream.model_errors import is_bad_request, is_retryable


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
