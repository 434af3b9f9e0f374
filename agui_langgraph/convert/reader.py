"""Reads a model's reply in order, chunk by chunk or all at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, ToolMessage

from agui_langgraph.convert.calls import Call
from agui_langgraph.convert.text import Characters, Paragraphs, ThinkTags
from agui_langgraph.protocol.jsonable import Json, encode, jsonable
from agui_langgraph.upstream.blocks import standard_blocks


@dataclass(slots=True)
class Text:
    delta: str


@dataclass(slots=True)
class Reasoning:
    delta: str


# A `Call` is one that the provider runs. It comes when it begins, and again when it has its result.
Piece = Text | Reasoning | Call


class ReplyReader:
    def __init__(self) -> None:
        self.provider_calls: list[Call] = []
        self._text, self._reasoning = Paragraphs(), Paragraphs()
        self._text_characters, self._reasoning_characters = Characters(), Characters()
        self._think_tags = ThinkTags()
        # The provider's own index of the last chunk, if that was nothing but text in a block.
        self._token_index: object = None
        self._call_at: dict[object, Call] = {}
        # A result whose output may still follow, with the index of its block.
        self._open_result: tuple[object, Call] | None = None

    @property
    def text(self) -> str:
        return "".join(self._text.pieces)

    @property
    def reasoning(self) -> str:
        return "".join(self._reasoning.pieces)

    def read_plain_token(self, chunk: AIMessage) -> str | None:
        """The chunk's text if it only goes on with the text so far, as nearly all do. Otherwise None."""
        token, text = chunk.content, self._text
        if not isinstance(token, str):
            index, token = _as_token(token)
            if index is None or index != self._token_index:
                return None
        if chunk.additional_kwargs or text.is_at_seam or self._text_characters.held:
            return None
        if not (token and self._think_tags.is_over and (token.isascii() or max(token) < "\ud800")):
            return None
        text.pieces.append(token)
        return token

    def read_chunk(self, chunk: AIMessage) -> Iterator[Piece]:
        content = chunk.content
        if isinstance(content, str):
            # String chunks merge into one string, so nothing that came between them starts a new block.
            for block in standard_blocks(chunk) if chunk.additional_kwargs else ():
                if block["type"] == "reasoning":
                    yield from self._read_reasoning(block, is_token=True)
                elif block["type"] == "server_tool_call":
                    yield from self._read_call(block)
                elif block["type"] == "server_tool_result":
                    yield self._read_result(block)
            yield from self._read_text(content)
        elif content or chunk.additional_kwargs:
            for block in standard_blocks(chunk):
                yield from self.read_block(block, is_token=True)
        self._token_index = None if self._open_result or isinstance(content, str) else _as_token(content)[0]

    def read_block(self, block: Json, *, is_token: bool = False) -> Iterator[Piece]:
        """With `is_token`, a block that has no index goes on from the one before."""
        kind, index = block["type"], block.get("index")
        # Bedrock sends the arguments and the output of its own tools as if they were a call and text.
        if kind == "tool_call_chunk" and index is not None and index in self._call_at:
            kind = "server_tool_call_chunk"
        if self._open_result and index == self._open_result[0] and (result := self._open_result[1].result):
            result.content = result.text + str(block.get("text", ""))
            return
        yield from self._end_result()
        if kind == "text":
            if index is not None or not is_token:
                self._text.begin(index, cited=bool(block.get("annotations")))
            yield from self._read_text(str(block.get("text") or ""))
            if self._think_tags.is_over:
                self._reasoning.interrupt()
            return
        self._text.interrupt()
        if kind == "reasoning":
            yield from self._read_reasoning(block, is_token=is_token)
            return
        self._reasoning.interrupt()
        if kind == "refusal":
            self._text.begin(index)
            yield from self._read_text(str(block.get("refusal") or ""))
        elif kind in ("server_tool_call", "server_tool_call_chunk"):
            yield from self._read_call(block)
        elif kind == "server_tool_result":
            self._open_result = index, self._read_result(block)
            if index is None or block.get("output"):
                yield from self._end_result()

    def end(self) -> Iterator[Piece]:
        """What was held back in case more would follow."""
        yield from self._end_result()
        if self._reasoning_characters.held:
            yield Reasoning(self._reasoning.add("\ufffd"))
        if self._text_characters.held:
            yield from self._split(*self._think_tags.add("\ufffd"))
        yield from self._split(*self._think_tags.end())

    def _read_text(self, piece: str) -> Iterator[Piece]:
        return self._split(*self._think_tags.add(self._text_characters.add(piece)))

    def _split(self, reasoning: str, text: str) -> Iterator[Piece]:
        if reasoning:
            yield Reasoning(self._reasoning.add(reasoning))
        if text:
            yield Text(self._text.add(text))

    def _read_reasoning(self, block: Json, *, is_token: bool) -> Iterator[Piece]:
        index = block.get("index")
        if index is not None:
            # Reasoning has no citations, so another number always means another thought.
            self._reasoning.interrupt()
        if index is not None or not is_token:
            self._reasoning.begin(index)
        if delta := self._reasoning.add(self._reasoning_characters.add(str(block.get("reasoning") or ""))):
            yield Reasoning(delta)

    def _read_call(self, block: Json) -> Iterator[Call]:
        arguments = block.get("args") or ""
        arguments = arguments if isinstance(arguments, str) else encode(jsonable(arguments)).decode()
        if not block.get("name"):
            if call := self._call_at.get(block.get("index")):
                call.arguments += arguments
            return
        # "remote_mcp" says less than the name of the server's tool.
        name = (block.get("extras") or {}).get("tool_name") or block["name"]
        call = self._call_at[block.get("index")] = self._new_call(block.get("id"), str(name), arguments)
        yield call

    def _read_result(self, block: Json) -> Call:
        call_id = block.get("tool_call_id")
        # Gemini's results name no call.
        waiting = (c for c in self.provider_calls if not c.result and (not call_id or c.id == call_id))
        # Anthropic may pause a tool, and give its result in the next reply.
        name = str((block.get("extras") or {}).get("block_type", "tool")).removesuffix("_tool_result")
        call = next(waiting, None) or self._new_call(call_id, name, "")
        output = _readable(jsonable(block.get("output", "")))
        call.result = ToolMessage(
            output if isinstance(output, str) else encode(output).decode(),
            tool_call_id=call.id,
            name=call.name,
            status="error" if block.get("status") == "error" else "success",
        )
        return call

    def _end_result(self) -> Iterator[Call]:
        if self._open_result:
            (_, call), self._open_result = self._open_result, None
            yield call

    def _new_call(self, call_id: str | None, name: str, arguments: str) -> Call:
        if not call_id or any(call.id == call_id for call in self.provider_calls):
            call_id = f"{call_id or name}_{len(self.provider_calls) + 1}"
        self.provider_calls.append(Call(call_id, name, arguments))
        return self.provider_calls[-1]


def _as_token(content: list[Any]) -> tuple[object, str]:
    """The index and the text of a chunk that is one block of text, with no citation or signature."""
    block = content[0] if len(content) == 1 else None
    if type(block) is dict and len(block) == 3 and block.get("type") == "text":
        return block.get("index"), block.get("text") or ""
    return None, ""


def _readable(output: Any) -> Any:
    """A tool's output without the encrypted pages, many kilobytes each, that only the provider can read."""
    if isinstance(output, list):
        return [_readable(item) for item in output]
    if isinstance(output, dict):
        return {key: _readable(item) for key, item in output.items() if not key.startswith("encrypted_")}
    return output
