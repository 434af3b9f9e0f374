"""One model call as one assistant message, with its reasoning and tool calls."""

from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, AIMessageChunk, ToolCallChunk

from agui_langgraph.convert.content import media_of
from agui_langgraph.convert.messages import calls_of, reasoning_of
from agui_langgraph.convert.signatures import seal
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.protocol.transcript import MEDIA
from agui_langgraph.translate.calls import Calls
from agui_langgraph.translate.output import Output
from agui_langgraph.translate.scopes import Scope
from agui_langgraph.upstream import copilotkit


@dataclass(slots=True)
class _Call:
    """A tool call as its fragments arrive. It is announced once it has an id and a name."""

    id: str | None = None
    name: str | None = None
    wire_id: str | None = None
    unsent: list[str] = field(default_factory=list)
    has_arguments: bool = False


class ReplyStream:
    """Nothing opens before there is something to show, since first and last chunks are often empty."""

    def __init__(
        self, output: Output, calls: Calls, scope: Scope, *, flags: Json, hidden: bool = False
    ) -> None:
        self._output = output
        self._emit = output.emit
        self._calls = calls
        self._scope = scope
        self._flags = flags
        self._hidden = hidden
        self._shows_text = not hidden and copilotkit.shows_text(flags)
        self._id: str | None = None
        self._is_open = self._has_text = False
        self._is_reasoning = self._has_reasoning = False
        self._made_calls: list[_Call] = []
        self._call_at: dict[int | None, _Call] = {}

    def add(self, chunk: AIMessageChunk) -> None:
        content = chunk.content
        if type(content) is str and not chunk.additional_kwargs:
            if content:
                self._text(chunk.id, content)
        else:
            blocks: list[Any] = chunk.content_blocks
            for block in blocks:
                if block["type"] == "text" and block.get("text"):
                    self._text(chunk.id, block["text"])
                elif block["type"] == "reasoning" and block.get("reasoning"):
                    self._reasoning(chunk.id, block["reasoning"])
        # A model that cannot stream may still pass a whole message here.
        for fragment in getattr(chunk, "tool_call_chunks", ()):
            self._call_fragment(chunk.id, fragment)

    def finish(self, message: AIMessage) -> None:
        """Show whatever the whole message has that did not stream, and close."""
        if not self._has_reasoning and (reasoning := reasoning_of(message)):
            self._reasoning(message.id, reasoning)
        if not self._has_text and (text := str(message.text)):
            self._text(message.id, text)
        streamed = {call.id: call for call in self._made_calls if call.wire_id}
        for call_id, name, arguments in calls_of(message):
            if not self._shows_call(name):
                self._output.hidden.add(f"{message.id}/{call_id}")
            elif call_id not in streamed:
                self._made_calls.append(call := _Call(call_id, name, unsent=[arguments]))
                self._send_call(message.id, call)
        self.close()
        self._calls.note_unparseable(message)
        if self._shows_text:
            self._show_the_rest(message)
        else:
            self._output.hidden.add(str(message.id))
        self._output.alias(message.id, self._id or str(message.id))

    def close(self, *, cut_short: bool = False) -> None:
        self._end_reasoning()
        for call in self._made_calls:
            if call.wire_id:
                if not call.has_arguments:
                    self._calls.add_arguments(call.wire_id, "{}")
                self._emit({"type": "TOOL_CALL_END", "toolCallId": call.wire_id})
        if self._is_open:
            status = {"metadata": {"status": "incomplete"}} if cut_short else {}
            self._emit({"type": "TEXT_MESSAGE_END", "messageId": self._id, **status})

    def _show_the_rest(self, message: AIMessage) -> None:
        if media := media_of(message):
            media_id = f"{self._claim_id(message.id)}:media"
            self._scope.record(media_id)
            activity = {"messageId": media_id, "activityType": MEDIA, "content": {"parts": media}}
            self._emit({"type": "ACTIVITY_SNAPSHOT", **activity, **self._origin()})
        if (self._has_reasoning or self._is_open) and (sealed := seal(message)):
            holder = f"{self._id}:reasoning" if self._has_reasoning else self._id
            self._emit(
                {
                    "type": "REASONING_ENCRYPTED_VALUE",
                    "subtype": "message",
                    "entityId": holder,
                    "encryptedValue": sealed,
                }
            )

    def _text(self, chunk_id: str | None, delta: str) -> None:
        if self._shows_text:
            if not self._has_text or self._is_reasoning:
                self._open(chunk_id)
                self._has_text = True
            self._emit({"type": "TEXT_MESSAGE_CONTENT", "messageId": self._id, "delta": delta})

    def _open(self, chunk_id: str | None) -> str:
        self._end_reasoning()
        message_id = self._claim_id(chunk_id)
        if not self._is_open:
            self._is_open = True
            self._scope.record(message_id)
            fields = {"messageId": message_id, "role": "assistant", "name": self._scope.agent}
            self._emit({"type": "TEXT_MESSAGE_START", **fields, **self._origin()})
        return message_id

    def _claim_id(self, chunk_id: str | None) -> str:
        if self._id is None:
            # A cached or retried reply can repeat an id, and a client would append to the old message.
            view = self._output.view
            taken = not chunk_id or view.message(chunk_id) or view.message(f"{chunk_id}:reasoning")
            self._id = str(uuid4() if taken else chunk_id)
            self._output.alias(chunk_id, self._id)
        return self._id

    def _origin(self) -> Json:
        return self._scope.origin(**self._scope.placement())

    def _reasoning(self, chunk_id: str | None, delta: str) -> None:
        if not self._shows_text:
            return
        fields = {"messageId": f"{self._claim_id(chunk_id)}:reasoning"}
        if not self._is_reasoning:
            self._is_reasoning = self._has_reasoning = True
            self._scope.record(fields["messageId"])
            self._emit({"type": "REASONING_START", **fields, **self._scope.origin()})
            self._emit({"type": "REASONING_MESSAGE_START", **fields, "role": "reasoning", **self._origin()})
        self._emit({"type": "REASONING_MESSAGE_CONTENT", **fields, "delta": delta})

    def _end_reasoning(self) -> None:
        if self._is_reasoning:
            self._is_reasoning = False
            self._emit({"type": "REASONING_MESSAGE_END", "messageId": f"{self._id}:reasoning"})
            self._emit({"type": "REASONING_END", "messageId": f"{self._id}:reasoning"})

    def _shows_call(self, name: str) -> bool:
        return not self._hidden and copilotkit.shows_call(self._flags, name)

    def _call_fragment(self, chunk_id: str | None, fragment: ToolCallChunk) -> None:
        call, call_id = self._call_at.get(fragment.get("index")), fragment.get("id")
        # Some providers give every call the same index, or none.
        if call is None or (call_id and call.id and call_id != call.id):
            call = self._call_at[fragment.get("index")] = _Call()
            self._made_calls.append(call)
        call.id, call.name = call.id or call_id, call.name or fragment.get("name")
        if arguments := fragment.get("args"):
            call.unsent.append(arguments)
        self._send_call(chunk_id, call)

    def _send_call(self, chunk_id: str | None, call: _Call) -> None:
        if call.wire_id is None:
            if not call.id or call.name is None or not self._shows_call(call.name):
                return
            call.wire_id = self._calls.announce(self._scope, self._open(chunk_id), call.id, call.name)
        if call.unsent:
            self._calls.add_arguments(call.wire_id, "".join(call.unsent))
            call.unsent.clear()
            call.has_arguments = True
