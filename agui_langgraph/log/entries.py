"""What a run's log holds."""

import time
from array import array
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic_core import from_json

from agui_langgraph.protocol.events import RunFinished, RunStarted
from agui_langgraph.protocol.jsonable import Json, encode


@dataclass(frozen=True)
class RunInfo:
    thread_key: str
    thread_id: str
    run_id: str
    # A digest of the request, to recognise the same one if it is sent again.
    fingerprint: str = ""
    protocol_version: str | None = None
    resumable: bool = False

    @property
    def is_hold(self) -> bool:
        """Whether this only keeps runs off the thread, while the thread is being deleted."""
        return not self.run_id

    def started(self) -> RunStarted:
        """The run's first event."""
        event: RunStarted = {"type": "RUN_STARTED", "threadId": self.thread_id, "runId": self.run_id}
        if self.protocol_version:
            event["protocolVersion"] = "1.0"
        return event

    def finished(self, outcome: Json) -> RunFinished:
        """The run's last event, unless it fails."""
        return {"type": "RUN_FINISHED", "threadId": self.thread_id, "runId": self.run_id, "outcome": outcome}


class Entry(NamedTuple):
    # Counts from 1. It is 0 for an error that concerns only one reader's connection, and not the run.
    seq: int
    type: str
    json: bytes
    # The log's size up to and including this entry, trimmed entries too.
    offset: int = 0


class RunSnapshot:
    """The run as it stood after event `seq`: its `messages`, its `state` and the `begun` events."""

    def __init__(self, seq: int, json: bytes) -> None:
        self.seq = seq
        self.size = len(json)
        self._json = json

    def json(self) -> bytes:
        return self._json

    def view(self) -> Json:
        """Its messages may be shared. Change one in place only if `begun` has it as still open."""
        view: Json = from_json(self._json)
        return view


class PackedEntries:
    """Numbered events in one buffer.

    A log outlives its run, and an object for each token would double its size and slow the garbage collector.
    """

    def __init__(self) -> None:
        self.last_seq = 0
        # The size of all the JSON so far, discarded entries too.
        self.offset = 0
        self._json = bytearray()
        self._types: list[str] = []
        # The offset of the last discarded entry, then that of each one kept.
        self._offsets = array("Q", [0])
        # Kept unpacked, since a reader that keeps up asks only for the newest entry.
        self._newest = Entry(0, "", b"")

    @property
    def discarded(self) -> int:
        """The number of the last event that is no longer in the buffer."""
        return self.last_seq - len(self._types)

    def offset_at(self, seq: int) -> int:
        return self._offsets[max(seq - self.discarded, 0)] if seq < self.last_seq else self.offset

    def seq_at(self, offset: float) -> int:
        """The first entry that ends at or past this offset."""
        return self.discarded + bisect_left(self._offsets, offset)

    def add(self, kind: str, json: bytes) -> None:
        self.last_seq += 1
        self.offset += len(json)
        self._json += json
        self._types.append(kind)
        self._offsets.append(self.offset)
        self._newest = Entry(self.last_seq, kind, json, self.offset)

    def after(self, after: int, about_bytes: float) -> list[Entry]:
        if after >= self.last_seq:
            return []
        if after + 1 == self._newest.seq:
            return [self._newest]
        offsets, first, entries = self._offsets, after - self.discarded, []
        end = bisect_left(offsets, offsets[first + 1] + about_bytes, first + 1)
        with memoryview(self._json) as buffer:
            for seq, index in enumerate(range(first, end - 1), after + 1):
                json = bytes(buffer[offsets[index] - offsets[0] : offsets[index + 1] - offsets[0]])
                entries.append(Entry(seq, self._types[index], json, offsets[index + 1]))
        return entries

    def discard(self, seq: int) -> None:
        if (count := seq - self.discarded) > 0:
            del self._json[: self._offsets[count] - self._offsets[0]]
            del self._types[:count], self._offsets[:count]

    def skip_to(self, seq: int) -> None:
        """Discard everything, and number the next entry `seq + 1`."""
        self.discard(self.last_seq)
        self.last_seq = seq


def stamped(event: Mapping[str, Any]) -> bytes:
    return encode({**event, "timestamp": time.time_ns() // 1_000_000})
