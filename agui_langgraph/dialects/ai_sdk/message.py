"""The one assistant message that a response writes: its steps, and the parts that the client has of it.

Version 6.0.0 of the `ai` package fails on any field that it does not know, so chunks have only those.
"""

from dataclasses import dataclass
from typing import Any

from agui_langgraph.dialects.ai_sdk.parts import Parts
from agui_langgraph.dialects.ai_sdk.throttle import Document, Throttle
from agui_langgraph.protocol.jsonable import Json, encode, present
from agui_langgraph.protocol.transcript import Transcript

_ATTRIBUTION = ("agentId", "parentToolCallId", "status", "finishReason", "refusal")


@dataclass(slots=True)
class CallPart:
    id: str
    name: str
    message_id: str
    # The step that its part is in, or None if the client got the part in an earlier response.
    step: int | None
    # The state in which the client sent the part back, if it had an approval.
    approval_state: str | None = None
    # The chunk that gave it its result.
    outcome: Json | None = None


class Message:
    def __init__(self, view: Transcript, *, can_reset: bool = False, parts: Parts | None = None) -> None:
        """`can_reset` says that the client knows `reset-step`. `parts`, if given, collects every chunk."""
        self.view = view
        self.chunks: list[bytes] = []
        self.throttle = Throttle(self.emit)
        # Components by id, and the state under None.
        self.documents: dict[str | None, Document] = {}
        # The text and reasoning parts that have started and not ended, by message id.
        self.open_parts: set[str] = set()
        # The calls that the client has a part for, and those of them that have no result.
        self.calls: dict[str, CallPart] = {}
        self.unanswered: dict[str, CallPart] = {}
        # How many steps this response has started.
        self.step = 0
        self.can_reset = can_reset
        self._parts = parts
        self._needs_reset = False
        self._model_call: str | None = None

    def send(self, kind: str, owner: str | None = None, /, **fields: Any) -> None:
        """`owner` is the message that the chunk shows, if the chunk starts a part."""
        self.emit({"type": kind, **fields}, owner)

    def emit(self, chunk: Json, owner: str | None = None) -> int:
        """Returns the chunk's size."""
        self.chunks.append(encode(chunk))
        if self._parts:
            self._parts.add(chunk, owner)
        return len(self.chunks[-1])

    def start_step(self) -> None:
        self.send("start-step")
        self.step += 1
        if self.can_reset:
            self._parts = Parts()

    def begin_model_call(self, model_call: str) -> None:
        """Start a step for each model call, where that is safe. Steps are global, but agents run in parallel.

        Ending a step makes version 6 forget open text, and a call's input can change only in its own step.
        `reset-step` reaches back only to the start of a step, so a client that knows it gets a single
        step for the whole response.
        """
        is_next = self._model_call not in (None, model_call) and not (self.can_reset and self.step)
        if is_next and not self.open_parts and not self.unanswered:
            self.send("finish-step")
            self.start_step()
        self._model_call = model_call

    def erase(self, message_id: str) -> bool:
        """Take a message's parts out of the client's, if that can be done."""
        is_erased = bool(self._parts and self.can_reset and self._parts.drop(message_id))
        self._needs_reset |= is_erased
        return is_erased

    def rewrite(self, message_id: str, text: str) -> bool:
        """Change the text of one of the client's parts, if that can be done."""
        is_rewritten = bool(self._parts and self.can_reset and self._parts.rewrite(message_id, text))
        self._needs_reset |= is_rewritten
        return is_rewritten

    def redraw_step(self) -> None:
        """Carry out what `erase` and `rewrite` noted. One redraw serves any number of them."""
        if self._parts and self._needs_reset:
            self._needs_reset = False
            self.chunks += map(encode, [{"type": "reset-step"}, *self._parts.chunks()])


def attribution(message_id: str, metadata: Json, **more: Any) -> Json:
    """A part's `providerMetadata`, which names the AG-UI message and the agent that it comes from."""
    return {
        "agui": present(messageId=message_id, **{name: metadata.get(name) for name in _ATTRIBUTION}, **more)
    }
