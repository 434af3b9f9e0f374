"""A run's events, numbered and encoded once, and the readers who follow them."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

from pydantic_core import from_json

from agui_langgraph.jsonable import Json, encode
from agui_langgraph.options import Limits

TERMINAL = ("RUN_FINISHED", "RUN_ERROR")

# For each event that can be joined to the one before it: the field with its id, and the one that grows.
_DELTAS = {
    "TEXT_MESSAGE_CONTENT": ("messageId", "delta"),
    "REASONING_MESSAGE_CONTENT": ("messageId", "delta"),
    "TOOL_CALL_ARGS": ("toolCallId", "delta"),
    "ACTIVITY_DELTA": ("messageId", "patch"),
}
_BATCH_BYTES = 64 * 1024
# What Python spends on an entry besides its JSON.
_ENTRY_OVERHEAD = 160


@dataclass(frozen=True)
class RunInfo:
    thread_key: str
    thread_id: str
    run_id: str
    # A digest of the request, to know a repeat.
    fingerprint: str = ""
    protocol_version: str | None = None
    resumable: bool = False


class Entry(NamedTuple):
    seq: int
    type: str
    json: bytes
    # The log's size up to and including this entry, trimmed entries too.
    offset: int = 0


class Base(NamedTuple):
    """The run as it stood after event `seq`: JSON with `messages`, `state` and the `begun` events."""

    seq: int
    json: bytes

    def view(self) -> Json:
        view: Json = from_json(self.json)
        return view


class ReaderDroppedError(Exception):
    """The reader stopped reading for longer than `Limits.reader_stall`."""


def _nothing(*_: object) -> None:
    pass


class RunLog:
    """Used only on the event loop."""

    def __init__(self, info: RunInfo, limits: Limits) -> None:
        self.info = info
        self.limits = limits
        self.entries: list[Entry] = []
        self.last_seq = 0
        self.base: Base | None = None
        self.finished = False
        # Why the run was asked to stop, if it was.
        self.stop_reason: str | None = None
        self.readers: set[Reader] = set()
        # Clients that read through other workers; a store sets this, then calls `on_audience`.
        self.remote_clients = 0
        self.attachments = 0
        self.is_full = False
        self.backlog_peak = 0
        self.json_bytes = 0
        # Set once a client has the first event, or has left.
        self.opened = asyncio.Event()
        # Set by the store and by the run.
        self.allowance: Callable[[], int] = lambda: limits.log_bytes
        self.view: Callable[[], Json] | None = None
        self.on_stop: Callable[[], None] = _nothing
        self.on_audience: Callable[[], None] = _nothing
        self.on_pressure: Callable[[bool], None] = _nothing
        self._offset = self._trimmed_offset = self._based_offset = 0
        # Deltas that no reader has asked for yet: by id, the first event and all the pieces.
        self._held: dict[str, tuple[Json, list[Any]]] = {}
        self._held_type = ""
        self._held_bytes = 0
        self._window: asyncio.TimerHandle | None = None
        self._flowing: set[str] = set()

    @property
    def size(self) -> int:
        return self._offset - self._trimmed_offset + (len(self.base.json) if self.base else 0)

    @property
    def clients(self) -> int:
        return self.remote_clients + sum(reader.is_client for reader in self.readers)

    def stop(self, reason: str) -> None:
        if self.stop_reason is None and not self.finished:
            self.stop_reason = reason
            self.on_stop()

    def detach(self) -> None:
        """Let go of the run, which the log outlives."""
        self.view = None
        self.on_stop = self.on_audience = self.on_pressure = _nothing
        self._flowing.clear()

    def append(self, event: Json) -> None:
        kind = event["type"]
        is_delta = kind in _DELTAS and "metadata" not in event
        # Deltas of one type may pass each other, as they belong to different messages. Nothing else may.
        if self._held and not (is_delta and kind == self._held_type):
            self._number_held()
        if is_delta:
            self._hold(event)
        else:
            self.add(kind, encode({**event, "timestamp": _now()}))
            self._trim()
        self._measure_backlog()

    def add(self, kind: str, json: bytes) -> None:
        """Number an encoded event."""
        self.last_seq += 1
        self.json_bytes += len(json)
        self._offset += len(json) + _ENTRY_OVERHEAD
        self.entries.append(Entry(self.last_seq, kind, json, self._offset))
        self.finished = kind in TERMINAL
        self._wake()

    def rebase(self) -> None:
        """Save the view as it stands, for readers who come too late for the events before it."""
        json = encode(self.view()) if self.view else b""
        self.base = Base(self.last_seq, json) if 0 < len(json) <= self.allowance() else None
        self._based_offset = self._offset

    def has_tail(self, after: int) -> bool:
        return self.last_seq - len(self.entries) <= after <= self.last_seq

    def read(self, after: int = 0, *, is_client: bool = True, patient: bool = False) -> Reader:
        """A patient reader is dropped for stalling only while it holds the run up."""
        reader = Reader(self, after, is_client, patient)
        self.readers.add(reader)
        self.attachments += is_client
        self.on_audience()
        return reader

    def _hold(self, event: Json) -> None:
        id_field, grows = _DELTAS[event["type"]]
        key, piece = event[id_field], event[grows]
        if key in self._held:
            self._held[key][1].append(piece)
        else:
            self._held[key] = ({**event, "timestamp": _now()}, [piece])
            self._held_type = event["type"]
        self._held_bytes += len(piece if isinstance(piece, str) else encode(piece))
        if self._held_bytes >= _BATCH_BYTES:
            self._number_held()
            self._trim()
        elif not self.limits.join_window:
            self._wake()
        elif key not in self._flowing:  # a first token never waits
            self._flowing.add(key)
            self._end_window()
        elif self._window is None:
            self._window = asyncio.get_running_loop().call_later(self.limits.join_window, self._end_window)

    def _end_window(self) -> None:
        if self._window:
            self._window.cancel()
            self._window = None
        self._wake()

    def _number_held(self) -> None:
        grows = _DELTAS[self._held_type][1]
        for event, pieces in self._held.values():
            if len(pieces) > 1:
                event[grows] = "".join(pieces) if grows == "delta" else list(chain(*pieces))
            self.add(self._held_type, encode(event))
        self._held.clear()
        self._held_bytes = 0

    def _batch_after(self, seq: int) -> list[Entry]:
        if seq == self.last_seq and self._held and self._window is None:
            self._number_held()
            self._trim()
        start = end = len(self.entries) - (self.last_seq - seq)
        while (
            end < len(self.entries) and self.entries[end].offset - self.entries[start].offset < _BATCH_BYTES
        ):
            end += 1
        return self.entries[start:end]

    def _trim(self) -> None:
        allowance = self.allowance()
        if self.size <= allowance or self._offset - self._based_offset < allowance // 4 or self.finished:
            return
        self.rebase()
        room = (allowance - (len(self.base.json) if self.base else 0)) // 2
        unread = min((reader.seq for reader in self.readers), default=self.last_seq)
        dropped = [
            entry for entry in self.entries if self._offset - entry.offset >= room and entry.seq <= unread
        ]
        if dropped:
            self._trimmed_offset = dropped[-1].offset
            del self.entries[: len(dropped)]

    def _offset_at(self, seq: int) -> int:
        index = len(self.entries) - (self.last_seq - seq) - 1
        return self.entries[index].offset if index >= 0 else self._trimmed_offset

    def _measure_backlog(self) -> None:
        backlog = 0
        for reader in self.readers:
            backlog = max(backlog, self._offset - reader.sent_offset + self._held_bytes)
        self.backlog_peak = max(self.backlog_peak, backlog)
        if self.is_full != (backlog > self.limits.backlog_bytes):
            self.is_full = not self.is_full
            self.on_pressure(self.is_full)

    def _wake(self) -> None:
        for reader in self.readers:
            reader.wake()


class Reader:
    """Yields batches of entries until the run ends. An empty batch means that a heartbeat is due."""

    def __init__(self, log: RunLog, after: int, is_client: bool, patient: bool) -> None:
        self.log = log
        self.seq = after
        self.is_client = is_client
        self.sent_offset = log._offset_at(after)
        self._loop = asyncio.get_running_loop()
        self.dropped: asyncio.Future[None] = self._loop.create_future()
        self._patient = patient
        self._waiter: asyncio.Future[bool] | None = None
        self._last_read = self._loop.time()
        # One slow timer, since a time-out on each wait would cost more than the token.
        self._timer = self._loop.call_later(min(log.limits.heartbeat, log.limits.reader_stall), self._check)

    def __aiter__(self) -> Reader:
        return self

    async def __anext__(self) -> list[Entry]:
        log = self.log
        if self not in log.readers:
            raise ReaderDroppedError(
                f"The reader stalled for over {log.limits.reader_stall} s (Limits.reader_stall)."
            )
        # Asking for more says that the last batch is out.
        self.sent_offset = log._offset_at(self.seq)
        if log.is_full:
            log._measure_backlog()
        while not (batch := log._batch_after(self.seq)):
            if log.finished:
                raise StopAsyncIteration
            self._waiter = self._loop.create_future()
            if not await self._waiter:
                break
        self._last_read = self._loop.time()
        if batch:
            self.seq = batch[-1].seq
            if self.is_client:
                log.opened.set()
        return batch

    def wake(self, has_news: bool = True) -> None:
        if self._waiter:
            if not self._waiter.done():
                self._waiter.set_result(has_news)
            self._waiter = None

    def close(self) -> None:
        if self in self.log.readers:
            self._timer.cancel()
            self.log.readers.remove(self)
            self.log._measure_backlog()
            self.log.on_audience()
            self.log.opened.set()

    def _check(self) -> None:
        limits, quiet = self.log.limits, self._loop.time() - self._last_read
        if self._waiter is None and quiet >= limits.reader_stall and (self.log.is_full or not self._patient):
            self.close()
            self.dropped.set_result(None)
            return
        if quiet >= limits.heartbeat:
            self.wake(has_news=False)
        wait = limits.heartbeat - quiet if quiet < limits.heartbeat else limits.heartbeat
        self._timer = self._loop.call_later(min(wait, limits.reader_stall), self._check)


def _now() -> int:
    return time.time_ns() // 1_000_000
