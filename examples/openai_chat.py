"""A dialect of your own: any graph as OpenAI's chat completions API.

    uvicorn examples.openai_chat:app

    client = openai.OpenAI(base_url="http://localhost:8000/v1", api_key="unused")
    client.chat.completions.create(model="demo", messages=[{"role": "user", "content": "Hi"}])

That API has no threads: each request brings the whole conversation, and gets a new thread. It cannot take
text back either, so a streamed reply has all that the graph's models said. A reply that is not streamed has
only what stayed. The graph's own tools run unseen, and the client is asked only for the tools that it
offered.
"""

from typing import Any, Literal
from uuid import uuid4

from ag_ui.core import RunAgentInput
from langchain.agents import create_agent
from pydantic import BaseModel
from starlette.responses import JSONResponse, Response

from agui_langgraph import RequestError, create_app
from agui_langgraph.dialects import (
    AppendOnlyEvent,
    AppendOnlyWriter,
    Dialect,
    Exchange,
    Subscription,
    run_input,
)
from agui_langgraph.middleware import FrontendMiddleware
from agui_langgraph.testing import ScriptedModel

Json = dict[str, Any]


class ImageUrl(BaseModel):
    url: str


class Part(BaseModel):
    type: Literal["text", "image_url"]
    text: str = ""
    image_url: ImageUrl | None = None


class Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[Part] | None = None
    tool_calls: list[Json] | None = None
    tool_call_id: str | None = None


class Tool(BaseModel):
    function: Json


class CompletionRequest(BaseModel):
    messages: list[Message]
    tools: list[Tool] | None = None
    stream: bool | None = None


def to_agui(message: Message) -> Json:
    content: Any = message.content or ""
    if isinstance(content, list) and any(part.image_url for part in content):
        content = [
            {"type": "image", "source": {"type": "url", "value": part.image_url.url}}
            if part.image_url
            else {"type": "text", "text": part.text}
            for part in content
        ]
    elif isinstance(content, list):
        content = "\n".join(part.text for part in content)
    fields = {"toolCalls": message.tool_calls, "toolCallId": message.tool_call_id}
    return {"id": uuid4().hex, "role": message.role, "content": content} | {
        k: v for k, v in fields.items() if v
    }


def error_body(code: str, message: str) -> Json:
    return {"error": {"type": code, "code": code, "message": message}}


class CompletionWriter(AppendOnlyWriter):
    """Writes chunks as the text arrives or, if the client did not ask for a stream, one completion."""

    def __init__(self, subscription: Subscription) -> None:
        super().__init__(subscription)
        assert subscription.request
        self.streams = subscription.request.forwarded_props["stream"]
        self.earlier = {message["id"] for message in self.view.messages()}
        self.speaker: str | None = None

    def handle(self, event: AppendOnlyEvent) -> None:
        match event["type"]:
            case "RUN_STARTED" if self.streams:
                self.send_chunk({"role": "assistant", "content": ""})
            case "TEXT_MESSAGE_CONTENT" if self.streams:
                gap = "" if self.speaker in (None, event["messageId"]) else "\n\n"
                self.speaker = event["messageId"]
                self.send_chunk({"content": gap + event["delta"]})
            case "RUN_ERROR":
                self.send(error_body(event["code"], event["message"]))
            case "RUN_FINISHED" if event["outcome"]["type"] != "success":
                self.send(error_body(event["outcome"]["type"], "The graph stopped before it had an answer."))
            case "RUN_FINISHED":
                self.finish(event["outcome"].get("pendingToolCallIds", []), event.get("usage", []))

    def finish(self, pending: list[str], models: list[Json]) -> None:
        replies = [m for m in self.turn() if m["role"] == "assistant" and m["id"] not in self.earlier]
        made = [call for reply in replies for call in reply.get("toolCalls", ()) if call["id"] in pending]
        calls = [{"id": call["id"], "type": "function", "function": call["function"]} for call in made]
        cut_by = replies[-1]["metadata"].get("finishReason") if replies else None
        reasons: dict[str | None, str] = {"length": "length", "content-filter": "content_filter"}
        reason = "tool_calls" if calls else reasons.get(cut_by, "stop")
        read, wrote = (
            sum(model.get(name, 0) for model in models) for name in ("inputTokens", "outputTokens")
        )
        usage = {"prompt_tokens": read, "completion_tokens": wrote, "total_tokens": read + wrote}
        if self.streams:
            numbered = [{"index": index, **call} for index, call in enumerate(calls)]
            self.send_chunk({"tool_calls": numbered} if calls else {}, reason, usage)
            self.send("[DONE]")
        else:
            text = "\n\n".join(reply["content"] for reply in replies if reply.get("content"))
            message = {"role": "assistant", "content": text or None, "tool_calls": calls or None}
            self.send_choice("chat.completion", {"message": message, "finish_reason": reason}, usage)

    def send_chunk(self, delta: Json, reason: str | None = None, usage: Json | None = None) -> None:
        self.send_choice("chat.completion.chunk", {"delta": delta, "finish_reason": reason}, usage)

    def send_choice(self, kind: str, choice: Json, usage: Json | None) -> None:
        run = {"id": self.subscription.info.run_id, "model": self.subscription.graph_name}
        choices = [{"index": 0, **choice}]
        self.send(
            {**run, "object": kind, "created": self.timestamp // 1000, "choices": choices, "usage": usage}
        )


class OpenAIChat(Dialect):
    name = "openai"
    path = "/v1/chat/completions"

    def routes(self) -> Json:
        return {**super().routes(), "GET /v1/models": self.models}

    async def models(self, exchange: Exchange) -> Response:
        """Chat apps fill their model picker from this."""
        model = {"id": "graph", "object": "model", "created": 0, "owned_by": "you"}
        return JSONResponse({"object": "list", "data": [model]})

    async def read(self, body: Any, exchange: Exchange) -> RunAgentInput:
        request = CompletionRequest.model_validate(body)
        fields = {
            "tools": [tool.function for tool in request.tools or ()],
            "forwardedProps": {"intent": "send", "stream": bool(request.stream)},
        }
        return run_input(fields, uuid4().hex, f"chatcmpl-{uuid4().hex}", list(map(to_agui, request.messages)))

    def writer(self, subscription: Subscription) -> CompletionWriter:
        return CompletionWriter(subscription)

    async def run(self, exchange: Exchange) -> Response:
        request = await exchange.read()
        if request.forwarded_props["stream"]:
            return await exchange.stream(request)
        # There is nothing if the client has left.
        [answer] = await exchange.collect(request) or [error_body("cancelled", "The client left.")]
        # A second try would run the graph's tools again, so the client is told not to make one by itself.
        return JSONResponse(answer, 500 if "error" in answer else 200, {"x-should-retry": "false"})

    def refusal(self, error: RequestError) -> Json:
        return error_body(error.code, str(error))


model = ScriptedModel(lambda messages: f"You said: {messages[-1].text}")
app = create_app(create_agent(model, middleware=[FrontendMiddleware()]), dialects=[OpenAIChat()])
