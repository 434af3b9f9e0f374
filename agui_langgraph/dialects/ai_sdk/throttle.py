"""Data parts are replaced whole, so sending a growing one after each change would be quadratic."""

import time
from dataclasses import dataclass

from agui_langgraph.jsonable import Json, encode

_BYTES_PER_SECOND = 50_000


@dataclass(slots=True)
class _Sent:
    size: int
    due: float
    # The bytes of the patches since.
    changed: int = 0


class Throttle:
    """A part goes out again when half of it has changed, or when its last copy is paid for in time."""

    def __init__(self) -> None:
        self._sent: dict[tuple[str, str], _Sent] = {}
        self._held: dict[tuple[str, str], Json] = {}

    def send(self, chunk: Json) -> bytes:
        key, json = (chunk["type"], chunk["id"]), encode(chunk)
        self._held.pop(key, None)
        self._sent[key] = _Sent(len(json), time.monotonic() + len(json) / _BYTES_PER_SECOND)
        return json

    def offer(self, chunk: Json, changed: int) -> list[bytes]:
        """`chunk` may go on changing while it is held."""
        key = (chunk["type"], chunk["id"])
        if sent := self._sent.get(key):
            sent.changed += changed
            if 2 * sent.changed < sent.size:
                self._held[key] = chunk
                return []
        return [self.send(chunk)]

    def release(self, *, everything: bool = False) -> list[bytes]:
        if not self._held:
            return []
        now = time.monotonic()
        due = [chunk for key, chunk in self._held.items() if everything or self._sent[key].due <= now]
        return [self.send(chunk) for chunk in due]

    def wait(self) -> float | None:
        return min(self._sent[key].due for key in self._held) - time.monotonic() if self._held else None
