"""A loopback server that speaks as each model provider does, and the real classes that talk to it."""

import asyncio
import importlib
import itertools
import json
import re
import struct
import time
import zlib
from dataclasses import dataclass, field
from unittest import mock

from starlette.requests import Request
from starlette.responses import JSONResponse, StreamingResponse

from tests.support import provider_formats as formats


@dataclass
class Call:
    id: str
    # Chat completions sends a name with "|" in it in pieces.
    name: str
    fragments: list[str]

    @property
    def args(self):
        return json.loads("".join(self.fragments) or "{}")


@dataclass
class Answer:
    """What the provider says, in pieces. The fragments of its calls alternate where the API allows."""

    text: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    signature: str = ""
    calls: list[Call] = field(default_factory=list)
    # Said before the provider runs a tool of its own.
    before_tool: str = ""
    # The part of the text that a page supports.
    cites: str = ""
    audio: bytes = b""
    # length, filtered, refused, or overloaded for an error in mid-stream.
    ending: str = ""

    def reason(self, normal, with_calls, **endings):
        return endings[self.ending] if self.ending else with_calls if self.calls else normal


@dataclass
class Endless:
    """Says "more" at this interval until the connection closes."""

    interval: float


@dataclass
class Refusal:
    status: int
    kind: str
    message: str


def server_sent(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def json_line(event):
    return json.dumps(event) + "\n"


def aws_frame(event):
    """AWS's binary event stream: two lengths, headers and a payload, with checksums."""
    [(name, payload)] = event.items()
    kind = "exception" if name.endswith("Exception") else "event"
    fields = {":message-type": kind, f":{kind}-type": name, ":content-type": "application/json"}
    headers = b"".join(
        struct.pack(f">B{len(key)}sBH{len(value)}s", len(key), key.encode(), 7, len(value), value.encode())
        for key, value in fields.items()
    )
    body = json.dumps(payload).encode()
    lengths = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    frame = lengths + struct.pack(">I", zlib.crc32(lengths)) + headers + body
    return frame + struct.pack(">I", zlib.crc32(frame))


# By how the path ends.
APIS = {
    "/api/v1/chat/completions": (formats.openrouter, server_sent),
    "/chat/completions": (formats.chat_completions, server_sent),
    "/responses": (formats.responses, server_sent),
    "/v1/messages": (formats.anthropic_messages, server_sent),
    ":streamGenerateContent": (formats.gemini, server_sent),
    "/converse-stream": (formats.bedrock_converse, aws_frame),
    "/invoke-with-response-stream": (formats.bedrock_invoke, aws_frame),
    "/api/chat": (formats.ollama_chat, json_line),
}
AWS_ERRORS = {400: "ValidationException", 401: "UnrecognizedClientException", 429: "ThrottlingException"}


class Provider:
    """An ASGI app that gives its answers in order. It refuses requests with anything in `cannot_take`."""

    def __init__(self, *answers):
        self.answers = list(answers)
        self.cannot_take = []
        self.requests = []
        self.hung_up_at = None

    async def __call__(self, scope, receive, send):
        self.requests.append(request := await Request(scope, receive).json())
        is_bad = any(text in json.dumps(request) for text in self.cannot_take) or has_bad_document(request)
        answer = Refusal(400, "invalid_request_error", "Invalid argument.") if is_bad else self.answers.pop(0)
        write, frame = next(api for ending, api in APIS.items() if scope["path"].endswith(ending))
        if isinstance(answer, Refusal):
            code = answer.status if write is formats.gemini else answer.kind
            error = {"type": answer.kind, "code": code, "message": answer.message}
            headers = {"x-amzn-errortype": AWS_ERRORS.get(answer.status, "ServiceUnavailableException")}
            response = JSONResponse({"type": "error", "error": error}, answer.status, headers)
        else:
            frames = self._frames(write, frame, answer, len(self.requests))
            response = StreamingResponse(frames, media_type="text/event-stream")
        await response(scope, receive, send)

    async def _frames(self, write, frame, answer, number):
        interval = 0
        if isinstance(answer, Endless):
            interval, answer = answer.interval, Answer(text=itertools.repeat("more "))
        try:
            for event in write(answer, number):
                yield frame(event)
                await asyncio.sleep(interval if "more " in str(event) else 0)
        except asyncio.CancelledError:  # how Starlette reports that the peer has gone
            self.hung_up_at = time.perf_counter()
            raise
        if write in (formats.chat_completions, formats.openrouter):
            yield "data: [DONE]\n\n"


def has_bad_document(request):
    """Anthropic takes base64 documents only as PDF. Bedrock wants plain names, and no two alike."""
    contents = [message.get("content") for message in request.get("messages", ())]
    blocks = [block for content in contents if isinstance(content, list) for block in content]
    sources = [block["source"] for block in blocks if block.get("type") == "document"]
    names = [block["document"]["name"] for block in blocks if "document" in block]
    return (
        any(source["type"] == "base64" and source["media_type"] != "application/pdf" for source in sources)
        or any(re.search(r"[^A-Za-z0-9 ()\[\]-]|  ", name) for name in names)
        or len(set(names)) < len(names)
    )


OPENAI, ANTHROPIC = "langchain_openai.ChatOpenAI", "langchain_anthropic.ChatAnthropic"
GEMINI, BEDROCK = "langchain_google_genai.ChatGoogleGenerativeAI", "langchain_aws.ChatBedrockConverse"
KEYED = {"model": "mock", "api_key": "unused", "max_retries": 0}
CHAT_API = {**KEYED, "use_responses_api": False, "stream_usage": True}
RESPONSES_API = {
    **KEYED,
    "use_responses_api": True,
    "store": False,
    "include": ["reasoning.encrypted_content"],
}
THINKING = {**KEYED, "thinking": {"type": "enabled", "budget_tokens": 1024}, "max_tokens": 2048}
GOOGLE = {**KEYED, "model": "gemini-3-mock", "vertexai": False, "max_retries": 1}
AWS = {
    "model": "anthropic.claude-sonnet-4-mock",
    "region_name": "us-east-1",
    "aws_access_key_id": "unused",
    "aws_secret_access_key": "unused",
    "disable_streaming": False,
}
# An inference profile, whose name does not say which model is behind it.
AWS_PROFILE = {
    **AWS,
    "model": "arn:aws:bedrock:us-east-1:000000000000:application-inference-profile/mock",
    "provider": "anthropic",
    "base_model": AWS["model"],
    "model_kwargs": {"thinking": THINKING["thinking"]},
}
MODELS = {
    "openai-chat": (OPENAI, CHAT_API),
    "openai-responses": (OPENAI, RESPONSES_API),
    "openai-responses-v0": (OPENAI, {**RESPONSES_API, "output_version": "v0"}),
    "openai-responses-v1": (OPENAI, {**RESPONSES_API, "output_version": "v1"}),
    "anthropic": (ANTHROPIC, THINKING),
    "anthropic-v1": (ANTHROPIC, {**THINKING, "output_version": "v1"}),
    "gemini": (GEMINI, GOOGLE),
    "gemini-v1": (GEMINI, {**GOOGLE, "output_version": "v1"}),
    "bedrock": (BEDROCK, AWS),
    "bedrock-v1": (BEDROCK, {**AWS, "output_version": "v1"}),
    "invoke-model": ("langchain_aws.ChatBedrock", AWS_PROFILE),
    "ollama": ("langchain_ollama.ChatOllama", {"model": "mock", "reasoning": True}),
    "deepseek": ("langchain_deepseek.ChatDeepSeek", CHAT_API),
}
# No SDK may look for credentials on the network, try again by itself, or reach any host but the mock.
OFFLINE = {"AWS_EC2_METADATA_DISABLED": "true", "AWS_MAX_ATTEMPTS": "1", "NO_GCE_CHECK": "true"}


async def provider_model(serve, flavour, *answers):
    """A real LangChain model, one of `MODELS`, and the `Provider` that it talks to."""
    provider = Provider(*answers)
    path, options = MODELS[flavour]
    module, _, name = path.rpartition(".")
    url = provider.url = await serve(provider, lifespan="off")
    with mock.patch.dict("os.environ", OFFLINE | {"AWS_ENDPOINT_URL": url}):
        address = {"endpoint_url" if name == "ChatBedrock" else "base_url": url}
        return getattr(importlib.import_module(module), name)(**address, **options), provider
