"""One component on the wire: its props as they grow, and its status."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from pydantic import BaseModel
from pydantic_core import from_json

from agui_langgraph.protocol.events import ActivityDelta, ActivitySnapshot
from agui_langgraph.protocol.frame_limit import FRAME_BYTES
from agui_langgraph.protocol.jsonable import Json, encode, present
from agui_langgraph.protocol.patches import patched, pointer
from agui_langgraph.protocol.props import problem
from agui_langgraph.translate.output import Output
from agui_langgraph.translate.scopes import Scope
from agui_langgraph.ui.changes import Edit

# Checking the props and resending a string both cost the whole size. Doing so each time that it has grown
# by this share keeps the total linear, and below the small size there is no need to wait.
_GROWTH = 1 / 8
_SMALL = 512
# Held text goes out anyway after a wait, which keeps resending to this many characters a second.
_RESEND_RATE = 10_000
_OPTIONAL_METADATA = ("parentId", "toolCallId", "reason")


class Timer(Protocol):
    def cancel(self) -> None: ...


# As `loop.call_later`: the delay in seconds, and what to call then.
CallLater = Callable[[float, Callable[[], None]], Timer]


@dataclass(slots=True)
class _Tail:
    """Text that a string has gained since it was last sent."""

    sent: str
    timer: Timer | None
    pieces: list[str] = field(default_factory=list)
    length: int = 0


class Activity:
    def __init__(
        self,
        output: Output,
        activity_id: str,
        name: str,
        model: type[BaseModel] | None,
        call_later: CallLater | None,
    ) -> None:
        self._call_later = call_later
        self.id = activity_id
        self.name = name
        self._output = output
        self._model = model
        self._tails: dict[str, _Tail] = {}
        self._checked_size = self._unchecked_size = 0

    @property
    def message(self) -> Json:
        return self._output.view.message(self.id) or {}

    @property
    def status(self) -> str | None:
        status: str | None = self.message.get("metadata", {}).get("status")
        return status

    def show(self, props: Json, metadata: Json, scope: Scope | None, refusal: str | None = None) -> None:
        reason = refusal or self._problem(props, growing=True)
        # Clients merge metadata, so what a replaced component had must be unset.
        metadata = {
            key: None for key in _OPTIONAL_METADATA if key in self.message.get("metadata", ())
        } | metadata
        metadata |= present(status="failed" if reason else metadata["status"], reason=reason)
        event: ActivitySnapshot = {
            "type": "ACTIVITY_SNAPSHOT",
            "messageId": self.id,
            "activityType": self.name,
            "content": {} if reason else props,
            "metadata": metadata,
        }
        self._output.emit(event, scope)

    def edit(self, edit: Edit) -> None:
        if edit.op == "extend":
            self._extend(edit.path, edit.value)
            return
        for path in [path for path in self._tails if f"{path}/".startswith(f"{edit.path}/")]:
            self._take_tail(path)
        self._patch({"op": edit.op, "path": edit.path, "value": edit.value})

    def finish(self) -> None:
        self.flush()
        if self.status == "streaming":
            reason = self.problem()
            self.mark("failed" if reason else "done", reason)

    def problem(self) -> str | None:
        """What is wrong with the props, if they grow no further."""
        return self._problem(self.message["content"], growing=False)

    def mark(self, status: str, reason: str | None = None) -> None:
        self.flush()
        self._output.emit({**self._delta([]), "metadata": present(status=status, reason=reason)})

    def flush(self) -> None:
        while self._tails:
            self._send_tail(next(iter(self._tails)))

    def discard_held_text(self) -> None:
        while self._tails:
            self._take_tail(next(iter(self._tails)))

    def _extend(self, path: str, text: str) -> None:
        if not (tail := self._tails.get(path)):
            sent = pointer(path).resolve(self.message["content"])
            wait = len(sent) / _RESEND_RATE
            timer = self._call_later(wait, lambda: self._send_tail(path)) if self._call_later else None
            tail = self._tails[path] = _Tail(sent, timer)
        tail.pieces.append(text)
        tail.length += len(text)
        if _is_due(tail.length, len(tail.sent)):
            self._send_tail(path)

    def _take_tail(self, path: str) -> _Tail:
        tail = self._tails.pop(path)
        if tail.timer:
            tail.timer.cancel()
        return tail

    def _send_tail(self, path: str) -> None:
        tail = self._take_tail(path)
        self._patch({"op": "replace", "path": path, "value": tail.sent + "".join(tail.pieces)})

    def _patch(self, operation: Json) -> None:
        self._unchecked_size += len(encode(operation))
        may_fail = self._model or self._checked_size + self._unchecked_size > FRAME_BYTES
        if may_fail and _is_due(self._unchecked_size, self._checked_size):
            props = patched(from_json(encode(self.message["content"])), [operation])
            if reason := self._problem(props, growing=True):
                self.discard_held_text()
                self.mark("failed", reason)
                return
        self._output.emit(self._delta([operation]))

    def _delta(self, patch: list[Json]) -> ActivityDelta:
        return {"type": "ACTIVITY_DELTA", "messageId": self.id, "activityType": self.name, "patch": patch}

    def _problem(self, props: Json, *, growing: bool) -> str | None:
        self._checked_size, self._unchecked_size = len(encode(props)), 0
        if self._checked_size > FRAME_BYTES:
            return f"Its props are larger than {FRAME_BYTES // 1_000_000} MB."
        try:
            return problem(self._model, props, growing=growing) if self._model else None
        except Exception as error:  # a bug in the model's own validator
            return self._output.reporter.describe(error)


def _is_due(growth: int, size: int) -> bool:
    return size < _SMALL or growth >= size * _GROWTH
