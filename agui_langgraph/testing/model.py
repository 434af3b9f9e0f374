"""A chat model that follows a script."""

import asyncio
import itertools
import json
import re
import time
import uuid
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.language_models.chat_models import agenerate_from_stream, generate_from_stream
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, ToolCallChunk, UsageMetadata
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field, PrivateAttr, SkipValidation

Piece = str | AIMessage | BaseException | float
Reply = str | AIMessage | BaseException | list[Piece]
Script = Sequence[Reply] | Callable[[list[BaseMessage]], Reply]

_WORD = re.compile(r"\s*\S+|\s+")
_ARGUMENT_PIECE = re.compile(r".{1,8}", re.DOTALL)


def call(name: str, args: dict[str, Any] | None = None, id: str | None = None, text: str = "") -> AIMessage:
    """A reply that says `text` and calls one tool."""
    call_id = id or f"call_{uuid.uuid4().hex[:12]}"
    return AIMessage(text, tool_calls=[{"name": name, "args": args or {}, "id": call_id}])


class ScriptedModel(BaseChatModel):
    """A chat model that gives its replies in order, or asks a function of the messages for each.

    A string streams word by word. An `AIMessage` streams its reasoning, text and tool arguments in pieces.
    An exception is raised. A list is played piece by piece: a string or an `AIMessageChunk` is one chunk, a
    number is a pause in seconds, and an `AIMessage` or an exception acts as it would alone.
    """

    script: SkipValidation[Script] = Field(repr=False, exclude=True)
    delay: float = 0.0
    """Seconds to wait before each chunk."""
    record: bool = True
    """Whether to fill `seen`, which a long-lived server should not."""
    seen: list[list[BaseMessage]] = Field(default_factory=list, repr=False, exclude=True)
    """The messages of each call."""
    bound_tools: list[list[str]] = Field(default_factory=list, repr=False, exclude=True)
    """The names of the tools on offer in each call."""
    model_name: str = "scripted"
    _calls: Iterator[int] = PrivateAttr(default_factory=itertools.count)

    def __init__(self, script: Script, **fields: Any) -> None:
        if isinstance(script, str | BaseMessage):
            raise TypeError("A script is a list of replies or a function: write ScriptedModel([reply]).")
        super().__init__(**{"script": script, **fields})

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(
        self, tools: Sequence[Any], *, tool_choice: str | None = None, **kwargs: Any
    ) -> Runnable[LanguageModelInput, AIMessage]:
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools], **kwargs)

    def _stream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        for step in self._play(messages, kwargs):
            if isinstance(step, ChatGenerationChunk):
                yield step
            else:
                time.sleep(step)

    async def _astream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        for step in self._play(messages, kwargs):
            if isinstance(step, ChatGenerationChunk):
                yield step
            else:
                await asyncio.sleep(step)

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        return generate_from_stream(self._stream(messages, **kwargs))

    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        return await agenerate_from_stream(self._astream(messages, **kwargs))

    def _play(
        self, messages: list[BaseMessage], options: dict[str, Any]
    ) -> Iterator[ChatGenerationChunk | float]:
        """One call's chunks and pauses."""
        if self.record:
            self.seen.append(list(messages))
            tools = options.get("tools", ())
            self.bound_tools.append([tool.get("function", tool).get("name") for tool in tools])
        for piece in self._pieces(self._next_reply(messages), messages):
            if isinstance(piece, BaseException):
                raise piece
            if isinstance(piece, int | float):
                yield piece
                continue
            if self.delay:
                yield self.delay
            yield ChatGenerationChunk(message=piece)

    def _next_reply(self, messages: list[BaseMessage]) -> Reply:
        if callable(self.script):
            return self.script(messages)
        number = next(self._calls)
        if number >= len(self.script):
            raise AssertionError(
                f"The script ran out: it has {len(self.script)} replies and this is call {number + 1}. "
                f"The last message was {messages[-1].text!r}."
            )
        return self.script[number]

    def _pieces(
        self, reply: Reply, prompt: list[BaseMessage]
    ) -> Iterator[AIMessageChunk | BaseException | float]:
        if not isinstance(reply, list):
            reply = [AIMessage(reply) if isinstance(reply, str) else reply]
        for piece in reply:
            if isinstance(piece, str):
                yield AIMessageChunk(content=piece)
            elif isinstance(piece, AIMessageChunk):
                yield piece.model_copy(deep=True)  # LangChain writes ids into the chunks it is given
            elif isinstance(piece, AIMessage):
                yield from self._chunks(piece, prompt)
            elif isinstance(piece, BaseException | int | float):
                yield piece
            else:
                raise TypeError(f"A script cannot hold {piece!r}: use a string, AIMessage or exception.")

    def _chunks(self, reply: AIMessage, prompt: list[BaseMessage]) -> Iterator[AIMessageChunk]:
        """A whole message as a provider would stream it, with a word counted as a token."""
        written, kwargs = 0, dict(reply.additional_kwargs)
        for word in _WORD.findall(kwargs.pop("reasoning_content", None) or ""):
            written += 1
            yield AIMessageChunk(content="", id=reply.id, additional_kwargs={"reasoning_content": word})
        for content in _split_content(reply.content):
            written += 1
            yield AIMessageChunk(content=content, id=reply.id)
        for fragment in _split_tool_calls(reply):
            written += 1
            yield AIMessageChunk(content="", id=reply.id, tool_call_chunks=[fragment])
        read = sum(message.text.count(" ") + 1 for message in prompt)
        usage = UsageMetadata(input_tokens=read, output_tokens=written, total_tokens=read + written)
        yield AIMessageChunk(
            content="",
            id=reply.id,
            additional_kwargs=kwargs,
            response_metadata={"model_name": self.model_name, **reply.response_metadata},
            usage_metadata=reply.usage_metadata or usage,
        )


def _split_content(content: str | list[Any]) -> Iterator[str | list[Any]]:
    if isinstance(content, str):
        yield from _WORD.findall(content)
        return
    for index, given in enumerate(content):
        block = {"type": "text", "text": given} if isinstance(given, str) else given
        kind = block["type"]
        if kind not in ("text", "reasoning") or not block.get(kind):
            yield [{**block, "index": index}]
            continue
        *words, last = _WORD.findall(block[kind])
        for word in words:
            yield [{"type": kind, kind: word, "index": index}]
        yield [{**block, kind: last, "index": index}]  # a signature comes last, and once


def _split_tool_calls(reply: AIMessage) -> Iterator[ToolCallChunk]:
    calls: list[tuple[str | None, str | None, str]] = [
        *((each["id"], each["name"], json.dumps(each["args"])) for each in reply.tool_calls),
        *((each["id"], each["name"], each["args"] or "") for each in reply.invalid_tool_calls),
    ]
    for index, (call_id, name, arguments) in enumerate(calls):
        yield {"index": index, "id": call_id, "name": name, "args": ""}
        for piece in _ARGUMENT_PIECE.findall(arguments):
            yield {"index": index, "id": None, "name": None, "args": piece}
