"""The one assistant message that a response writes: its chunks, its steps and what is open in it.

Version 6.0.0 fails on any field that it does not know, so chunks have only those it knows.
"""

from dataclasses import dataclass
from typing import Any

from agui_langgraph.dialects.ai_sdk.throttle import Document, Throttle
from agui_langgraph.dialects.base import Frame
from agui_langgraph.protocol.jsonable import Json, encode, present
from agui_langgraph.protocol.transcript import Transcript


@dataclass(slots=True)
class Call:
    id: str
    name: str
    message_id: str
    arguments: list[str]
    # Whether the client got its part in an earlier response.
    is_earlier: bool = False


class Message:
    def __init__(self, view: Transcript) -> None:
        self.view = view
        self.chunks: list[bytes] = []
        self.throttle = Throttle(self.chunks.append)
        # Components by id, and the state under None.
        self.documents: dict[str | None, Document] = {}
        # The attribution of each open text or reasoning, and the type of its part once it has one.
        self.speaking: dict[str, Json] = {}
        self.started: dict[str, str] = {}
        # The calls that the client has a part for, and those of them that have no result.
        self.calls: dict[str, Call] = {}
        self.unanswered: dict[str, Call] = {}
        self._step_of: str | None = None

    def send(self, kind: str, **fields: Any) -> None:
        self.chunks.append(encode({"type": kind, **fields}))

    def take(self) -> list[Frame]:
        frames: list[Frame] = [(json, None) for json in self.chunks]
        self.chunks.clear()
        return frames

    def begin_step(self, model_call: str) -> None:
        """A step for each model call, where it is safe. Steps are global, but agents run in parallel.

        Ending a step makes version 6 forget open text, and a call's input can change only in its own step.
        """
        if self._step_of not in (None, model_call) and not self.speaking and not self.unanswered:
            self.send("finish-step")
            self.send("start-step")
        self._step_of = model_call


def attribution(message_id: str, metadata: Json) -> Json:
    about = {name: metadata.get(name) for name in ("agentId", "parentToolCallId", "status")}
    return {"agui": present(messageId=message_id, **about)}
