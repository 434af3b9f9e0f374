"""Limits how often a changing data part is sent.

The SDK replaces a data part whole, so sending a growing one after each patch would take quadratic time.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from agui_langgraph.protocol.jsonable import Json, encode
from agui_langgraph.protocol.patches import patched

_BYTES_PER_SECOND = 50_000


@dataclass(slots=True, eq=False)
class Document:
    """A component's props, or the state."""

    value: Any
    as_chunk: Callable[[Any], Json]
    component_id: str | None = None
    # The patches since the last copy was sent, and their size.
    patch: list[Json] = field(default_factory=list)
    changed: int = 0
    # The size of that copy, and the time from which the next may be sent.
    sent_size: int = 0
    due: float = 0


class Throttle:
    """Sends a document again when half of it has changed, or after a wait in proportion to its size."""

    def __init__(self, send: Callable[[Json, str | None], int]) -> None:
        """`send` takes a chunk and its component's id, and returns the chunk's size."""
        self._send = send
        self._held: dict[Document, None] = {}

    def send(self, document: Document) -> None:
        self.forget(document)
        document.value = patched(document.value, document.patch)
        size = self._send(document.as_chunk(document.value), document.component_id)
        document.patch, document.changed, document.sent_size = [], 0, size
        document.due = time.monotonic() + size / _BYTES_PER_SECOND

    def patch(self, document: Document, patch: list[Json], *, urgent: bool = False) -> None:
        document.patch += patch
        document.changed += len(encode(patch))
        if urgent or 2 * document.changed >= document.sent_size:
            self.send(document)
        else:
            self._held[document] = None

    def forget(self, document: Document) -> None:
        self._held.pop(document, None)

    def release(self, until: float) -> None:
        for document in [document for document in self._held if document.due <= until]:
            self.send(document)

    def next_due(self) -> float:
        return min([document.due for document in self._held]) if self._held else math.inf
