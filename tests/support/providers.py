"""A loopback server that streams in the formats of OpenAI (both APIs) and Anthropic."""

import asyncio
import itertools
import json
import time
from dataclasses import dataclass, field

from langchain_anthropic import ChatAnthropic
from langchain_openai import ChatOpenAI
from starlette.requests import Request
from starlette.responses import JSONResponse, StreamingResponse

INPUT_TOKENS, OUTPUT_TOKENS = 11, 7


@dataclass
class Call:
    id: str
    name: str
    fragments: list[str]


@dataclass
class Answer:
    """What the provider says, in pieces. The fragments of its calls alternate where the API allows."""

    text: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    signature: str = ""
    calls: list[Call] = field(default_factory=list)


@dataclass
class Endless:
    """Says "more" at this interval until the connection closes."""

    interval: float


@dataclass
class Refusal:
    status: int
    kind: str
    message: str


class Provider:
    """An ASGI app that gives its answers in order."""

    def __init__(self, *answers):
        self.answers = list(answers)
        self.requests = []
        self.hung_up_at = None

    async def __call__(self, scope, receive, send):
        self.requests.append(await Request(scope, receive).json())
        answer = self.answers.pop(0)
        if isinstance(answer, Refusal):
            error = {"type": answer.kind, "code": answer.kind, "message": answer.message}
            response = JSONResponse({"type": "error", "error": error}, answer.status)
        else:
            frames = self._frames(FORMATS[scope["path"]], answer, len(self.requests))
            response = StreamingResponse(frames, media_type="text/event-stream")
        await response(scope, receive, send)

    async def _frames(self, write, answer, number):
        interval = 0
        if isinstance(answer, Endless):
            interval, answer = answer.interval, Answer(text=itertools.repeat("more "))
        try:
            for event in write(answer, number):
                name = f"event: {event['type']}\n" if "type" in event else ""
                yield f"{name}data: {json.dumps(event)}\n\n"
                await asyncio.sleep(interval if "more " in str(event) else 0)
        except asyncio.CancelledError:  # how Starlette reports that the peer has gone
            self.hung_up_at = time.perf_counter()
            raise
        if write is chat_completions:
            yield "data: [DONE]\n\n"


def interleaved(calls):
    """(position of the call, fragment), taking from each call in turn."""
    for row in itertools.zip_longest(*(call.fragments for call in calls)):
        yield from ((position, fragment) for position, fragment in enumerate(row) if fragment is not None)


def chat_completions(answer, number):
    envelope = {"id": f"chatcmpl-{number}", "object": "chat.completion.chunk", "created": 1, "model": "mock"}

    def chunk(finish_reason=None, **delta):
        return {**envelope, "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    yield chunk(role="assistant", content="")
    # As many compatible servers do, put the last piece of text on the chunk with the finish reason.
    held = ""
    for piece in answer.text:
        if held:
            yield chunk(content=held)
        held = piece
    if answer.calls:
        yield chunk(content=held)
        held = None
    for index, call in enumerate(answer.calls):
        function = {"name": call.name, "arguments": ""}
        yield chunk(tool_calls=[{"index": index, "id": call.id, "type": "function", "function": function}])
    for index, fragment in interleaved(answer.calls):
        yield chunk(tool_calls=[{"index": index, "function": {"arguments": fragment}}])
    yield chunk("tool_calls" if answer.calls else "stop", content=held)
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    yield {**envelope, "choices": [], "usage": {**usage, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}}


def responses(answer, number):
    output = []
    sequence = itertools.count()
    response = {"id": f"resp_{number}", "object": "response", "created_at": 1, "model": "mock"}
    response |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "output": output}

    def event(kind, **fields):
        return {"type": f"response.{kind}", "sequence_number": next(sequence), **fields}

    def about(item, kind, **fields):
        return event(kind, item_id=item["id"], output_index=output.index(item), **fields)

    def add(item):
        output.append(item)
        return event("output_item.added", output_index=len(output) - 1, item=item)

    def finish(item, **fields):
        item.update(fields)
        return event("output_item.done", output_index=output.index(item), item=item)

    yield event("created", response={**response, "status": "in_progress"})
    if answer.signature:
        yield add(item := {"type": "reasoning", "id": f"rs_{number}", "summary": []})
        part = {"type": "summary_text", "text": ""}
        if answer.reasoning:
            yield about(item, "reasoning_summary_part.added", summary_index=0, part=part)
        for piece in answer.reasoning:
            yield about(item, "reasoning_summary_text.delta", summary_index=0, delta=piece)
        summary = [{**part, "text": "".join(answer.reasoning)}] if answer.reasoning else []
        yield finish(item, summary=summary, encrypted_content=answer.signature)
    if answer.text:
        yield add(item := {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": []})
        for piece in answer.text:
            yield about(item, "output_text.delta", content_index=0, delta=piece, logprobs=[])
        text = "".join(answer.text)
        yield about(item, "output_text.done", content_index=0, text=text, logprobs=[])
        yield finish(
            item, status="completed", content=[{"type": "output_text", "text": text, "annotations": []}]
        )
    items = [
        {
            "type": "function_call",
            "id": f"fc_{call.id}",
            "call_id": call.id,
            "name": call.name,
            "arguments": "",
        }
        for call in answer.calls
    ]
    yield from map(add, items)
    for position, fragment in interleaved(answer.calls):
        yield about(items[position], "function_call_arguments.delta", delta=fragment)
    for item, call in zip(items, answer.calls, strict=True):
        yield finish(item, status="completed", arguments="".join(call.fragments) or "{}")
    usage = {
        "input_tokens": INPUT_TOKENS,
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        "input_tokens_details": {"cached_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    yield event("completed", response={**response, "status": "completed", "usage": usage})


def anthropic_messages(answer, number):
    indexes = itertools.count()

    def block(start, deltas):
        index = next(indexes)
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}

    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "mock", "content": []}
    yield {"type": "message_start", "message": {**message, "usage": {**usage, "output_tokens": 1}}}
    if answer.reasoning:
        thoughts = [{"type": "thinking_delta", "thinking": piece} for piece in answer.reasoning]
        signature = {"type": "signature_delta", "signature": answer.signature}
        yield from block({"type": "thinking", "thinking": "", "signature": ""}, [*thoughts, signature])
    elif answer.signature:
        yield from block({"type": "redacted_thinking", "data": answer.signature}, [])
    if answer.text:
        yield from block(
            {"type": "text", "text": ""}, ({"type": "text_delta", "text": t} for t in answer.text)
        )
    for call in answer.calls:
        fragments = [{"type": "input_json_delta", "partial_json": piece} for piece in ["", *call.fragments]]
        yield from block({"type": "tool_use", "id": call.id, "name": call.name, "input": {}}, fragments)
    stop = {"stop_reason": "tool_use" if answer.calls else "end_turn", "stop_sequence": None}
    yield {"type": "message_delta", "delta": stop, "usage": usage}
    yield {"type": "message_stop"}


FORMATS = {"/chat/completions": chat_completions, "/responses": responses, "/v1/messages": anthropic_messages}

RESPONSES_API = {"use_responses_api": True, "store": False, "include": ["reasoning.encrypted_content"]}
THINKING = {"thinking": {"type": "enabled", "budget_tokens": 1024}, "max_tokens": 2048}
MODELS = {
    "openai-chat": (ChatOpenAI, {"use_responses_api": False, "stream_usage": True}),
    "openai-responses": (ChatOpenAI, RESPONSES_API),
    "openai-responses-v0": (ChatOpenAI, {**RESPONSES_API, "output_version": "v0"}),
    "openai-responses-v1": (ChatOpenAI, {**RESPONSES_API, "output_version": "v1"}),
    "anthropic": (ChatAnthropic, THINKING),
    "anthropic-v1": (ChatAnthropic, {**THINKING, "output_version": "v1"}),
}


async def provider_model(serve, flavour, *answers):
    """A real LangChain model, one of `MODELS`, and the `Provider` that it talks to."""
    provider = Provider(*answers)
    model_class, options = MODELS[flavour]
    url = await serve(provider, lifespan="off")
    return model_class(model="mock", base_url=url, api_key="unused", max_retries=0, **options), provider
