"""One model call as one assistant message, with its reasoning, tool calls and media."""

from collections.abc import Iterable
from uuid import uuid4

from langchain_core.messages import AIMessage

from agui_langgraph.convert.reader import Piece, Reasoning, ReplyReader, Text
from agui_langgraph.convert.reply import Reply, read_reply
from agui_langgraph.convert.signatures import seal
from agui_langgraph.protocol.frame_limit import within_frame_limit
from agui_langgraph.protocol.ids import media_id, reasoning_id
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.protocol.transcript import MEDIA
from agui_langgraph.translate.calls import Calls
from agui_langgraph.translate.output import Output
from agui_langgraph.translate.reply_calls import ReplyCalls
from agui_langgraph.translate.scopes import Scope


class ReplyStream:
    """Starts a message only when there is something to show, since first and last chunks are often empty."""

    def __init__(self, output: Output, calls: Calls, scope: Scope) -> None:
        self._output = output
        self._view = output.view
        self._emit = output.emit
        self._calls = calls
        self._scope = scope
        self._shows_text = scope.visibility.shows_text
        self._reader = ReplyReader()
        self._own_calls = ReplyCalls(output, calls, scope, self._open)
        # The id on the latest chunk, and the id that the message is shown under, once it has one.
        self._given_id: str | None = None
        self._id = ""
        # Whether the last thing shown was text, so that a plain token can simply follow it.
        self._is_writing = False

    def add(self, chunk: AIMessage) -> None:
        if self._is_writing and (token := self._reader.read_plain_token(chunk)):
            self._emit({"type": "TEXT_MESSAGE_CONTENT", "messageId": self._id, "delta": token})
        else:
            self._given_id = chunk.id
            self._show(self._reader.read_chunk(chunk))
        # A model that cannot stream may pass a whole message here, which has no fragments.
        if getattr(chunk, "tool_call_chunks", None):
            self._given_id = chunk.id
            self._own_calls.add_fragments(chunk)

    def finish(self, message: AIMessage) -> None:
        """Show whatever the whole message has that did not stream, and close."""
        self._given_id, reply, streamed = message.id, read_reply(message), self._reader
        self._show(streamed.end())
        self._show([Reasoning(_unstreamed(reply.reasoning, streamed.reasoning))])
        self._show([Text(_unstreamed(reply.text, streamed.text))])
        self._own_calls.finish(str(message.id), reply.calls)
        self._close(self._how_it_ended(reply) if self._shows_text else {})
        self._calls.note_unparseable(message)
        if self._shows_text:
            self._show_media(reply.media)
            self._show_signature(message)
        else:
            self._output.hide(str(message.id))
        self._output.alias(message.id, self._id or str(message.id))

    def close(self) -> None:
        """End a reply that was cut short."""
        self._show(self._reader.end())
        self._close({"status": "incomplete"} if self._is_open else {})

    @property
    def _is_open(self) -> bool:
        return self._view.open.has("TEXT_MESSAGE_START", self._id)

    @property
    def _is_reasoning(self) -> bool:
        return self._view.open.has("REASONING_START", reasoning_id(self._id))

    def _close(self, metadata: Json) -> None:
        if metadata:
            self._open()
        self._end_reasoning()
        self._own_calls.close()
        if metadata:
            self._emit({"type": "TEXT_MESSAGE_END", "messageId": self._id, "metadata": metadata})
        elif self._is_open:
            self._emit({"type": "TEXT_MESSAGE_END", "messageId": self._id})

    def _how_it_ended(self, reply: Reply) -> Json:
        # An empty message counts as a failure only if a model wrote it. A node may return one on purpose.
        if self._scope.kind == "chat_model" and not (reply.text.strip() or reply.calls or reply.media):
            return {"finishReason": "empty", **reply.metadata}
        return reply.metadata

    def _show(self, pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            if not isinstance(piece, Text | Reasoning):
                self._own_calls.show_provider_call(piece)
            elif not (piece.delta and self._shows_text):
                continue
            elif isinstance(piece, Text):
                self._open()
                self._is_writing = True
                self._emit({"type": "TEXT_MESSAGE_CONTENT", "messageId": self._id, "delta": piece.delta})
            else:
                message_id = self._begin_reasoning()
                self._emit(
                    {"type": "REASONING_MESSAGE_CONTENT", "messageId": message_id, "delta": piece.delta}
                )

    def _show_media(self, parts: list[Json]) -> None:
        if parts:
            message_id = media_id(self._claim_id())
            self._scope.record(message_id)
            [fitted] = within_frame_limit(
                [{"role": "activity", "activityType": MEDIA, "content": {"parts": parts}}]
            )
            self._emit(
                {
                    "type": "ACTIVITY_SNAPSHOT",
                    "messageId": message_id,
                    "activityType": MEDIA,
                    "content": fitted["content"],
                },
                self._scope,
                **self._scope.placement(),
            )

    def _show_signature(self, message: AIMessage) -> None:
        holder = next(filter(self._view.has, (reasoning_id(self._id), self._id)), None)
        if holder and (sealed := seal(message)):
            self._emit(
                {
                    "type": "REASONING_ENCRYPTED_VALUE",
                    "subtype": "message",
                    "entityId": holder,
                    "encryptedValue": sealed,
                }
            )

    def _open(self) -> str:
        self._end_reasoning()
        if not self._is_open:
            scope = self._scope
            scope.record(self._claim_id())
            self._emit(
                {
                    "type": "TEXT_MESSAGE_START",
                    "messageId": self._id,
                    "role": "assistant",
                    "name": scope.agent,
                },
                scope,
                **scope.placement(),
            )
        return self._id

    def _claim_id(self) -> str:
        if not self._id:
            # A cached or retried reply can repeat an id, and a client would append to the old message.
            wanted = self._given_id
            taken = not wanted or self._view.has(wanted) or self._view.has(reasoning_id(wanted))
            self._id = str(uuid4() if taken else wanted)
            self._output.alias(wanted, self._id)
        return self._id

    def _begin_reasoning(self) -> str:
        message_id, scope = reasoning_id(self._claim_id()), self._scope
        if not self._is_reasoning:
            self._is_writing = False
            scope.record(message_id)
            self._emit({"type": "REASONING_START", "messageId": message_id}, scope)
            self._emit(
                {"type": "REASONING_MESSAGE_START", "messageId": message_id, "role": "reasoning"},
                scope,
                **scope.placement(),
            )
        return message_id

    def _end_reasoning(self) -> None:
        if self._is_reasoning:
            self._emit({"type": "REASONING_MESSAGE_END", "messageId": reasoning_id(self._id)})
            self._emit({"type": "REASONING_END", "messageId": reasoning_id(self._id)})


def _unstreamed(whole: str, streamed: str) -> str:
    """What is left to send. If the two disagree, the snapshot at the end of the run corrects the client."""
    return whole[len(streamed) :] if whole.startswith(streamed) else ""
