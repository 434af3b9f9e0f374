"""A run's events, numbered and encoded once. Old ones give way to a snapshot when there are too many."""

import asyncio
import math
import time
from collections.abc import Callable

from agui_langgraph.log.deltas import JOINABLE, HeldDeltas
from agui_langgraph.log.entries import TERMINAL, Entry, PackedEntries, RunInfo, RunSnapshot, stamped
from agui_langgraph.log.reader import BATCH_BYTES, Cursor, Reader
from agui_langgraph.protocol.jsonable import Json, encode
from agui_langgraph.protocol.limits import Limits

# Sizes are checked as deltas pile up by this fraction of a limit, not for each token.
_CHECKS_PER_LIMIT = 64


def _nothing(*_: object) -> None:
    pass


class RunLog(PackedEntries):
    """Used only on the event loop."""

    def __init__(self, info: RunInfo, limits: Limits) -> None:
        super().__init__()
        self.info = info
        self.limits = limits
        # Events up to this one are trimmed. They are discarded once every cursor has passed them.
        self.floor = 0
        self.base: RunSnapshot | None = None
        self.finished = False
        # Why the run was asked to stop, if it was.
        self.stop_reason: str | None = None
        self.cursors: set[Cursor] = set()
        self.attachments = 0
        # Whether a reader has all there is, so that nothing is gained by holding a delta to join the next.
        self.is_awaited = False
        self.is_full = False
        self.backlog_peak = 0
        self.longest_gap = 0.0
        # Set once a client has the first event, or has left.
        self.opened = asyncio.Event()
        # Set by the run.
        self.view: Callable[[], Json] | None = None
        self.on_stop: Callable[[], None] = _nothing
        self.on_audience: Callable[[], None] = _nothing
        self.on_pressure: Callable[[bool], None] = _nothing
        # Set by the meter. It hears of all but deltas.
        self.on_event: Callable[[Json], None] = _nothing
        self._written_at = math.inf
        self._next_check = 0
        self._allowance = limits.log_bytes
        # The offset less the size, which changes only in a rebase.
        self._saved = 0
        self._held = HeldDeltas()

    @property
    def size(self) -> int:
        return self.offset - self.offset_at(self.floor) + (len(self.base.json) if self.base else 0)

    @property
    def clients(self) -> int:
        return sum(cursor.clients for cursor in self.cursors)

    def stop(self, reason: str) -> None:
        if self.stop_reason is None and not self.finished:
            self.stop_reason = reason
            self.on_stop()
            self._wake()

    def detach(self) -> None:
        """Let go of the run, which the log outlives."""
        self.view = None
        self.on_stop = self.on_audience = self.on_pressure = self.on_event = _nothing
        self._held.flowing.clear()

    # Writing

    def append(self, event: Json) -> None:
        now = time.monotonic()
        if now - self._written_at > self.longest_gap:
            self.longest_gap = now - self._written_at
        self._written_at = now
        kind, held = event["type"], self._held
        is_delta = kind in JOINABLE and "metadata" not in event
        if held.size and not (is_delta and kind == held.type):
            self._number_held()
        if not is_delta:
            self.on_event(event)
            self._add(kind, stamped(event))
        elif self.limits.join_window:
            self._hold_for_window(held.add(event))
        elif self.is_awaited:
            self._add(kind, stamped(event))
        else:
            held.add(event)
            self._wake()
        if not is_delta or self.offset + held.size >= self._next_check:
            self._check_sizes()

    def _check_sizes(self) -> None:
        # Joined, a stalled reader's deltas would weigh too little to pause the model for a long while.
        if self._held.size >= (BATCH_BYTES if self.limits.join_window else 2 * self.limits.backlog_bytes):
            self._number_held()
        self._measure_backlog()
        if self.offset - self._saved + self._held.size > self._allowance:
            self._trim()
        step = min(self._allowance, self.limits.backlog_bytes) // _CHECKS_PER_LIMIT
        self._next_check = self.offset + self._held.size + step

    def _add(self, kind: str, json: bytes) -> None:
        self._pack(kind, json)
        self.finished = kind in TERMINAL
        self._wake()

    def _hold_for_window(self, key: str) -> None:
        held = self._held
        if key not in held.flowing:  # a first token never waits
            held.flowing.add(key)
            self._number_held()
        elif held.window is None:
            held.window = asyncio.get_running_loop().call_later(self.limits.join_window, self._number_held)

    def _number_held(self) -> None:
        for event in self._held.take():
            self._add(event["type"], stamped(event))

    def _wake(self) -> None:
        self.is_awaited = False
        for cursor in self.cursors:
            cursor.wake()

    # Reading

    def read(self, after: int = 0, *, patient: bool = False) -> Reader:
        """A patient reader is dropped for stalling only while it holds the run up."""
        reader = Reader(self, after, patient)
        self.attachments += 1
        self.audience_changed()
        return reader

    def is_past_end(self, seq: int) -> bool:
        return seq > self.last_seq

    def has_news(self, seq: int) -> bool:
        return seq < self.last_seq or self.finished or bool(self._held.size and not self._held.window)

    def entries_after(self, seq: int, about_bytes: float) -> list[Entry]:
        # Held deltas go on joining while the reader has a batch's worth to take anyway.
        if self._held.size and not self._held.window and self.offset - self.offset_at(seq) < about_bytes:
            self._number_held()
        return self._unpack(seq, about_bytes)

    def closing_entries(self, seq: int) -> list[Entry]:
        """What a reader who has all there is, up to `seq`, must still be told."""
        return []

    def backlog(self, cursor: Cursor) -> int:
        return self.offset - cursor.offset + self._held.size

    def audience_changed(self) -> None:
        self.on_audience()

    def cursor_moved(self) -> None:
        if self.is_full:
            self._measure_backlog()
        if self.floor and self.floor > self.discarded:
            self._discard(min([self.floor, *(cursor.seq for cursor in self.cursors)]))

    def _measure_backlog(self) -> None:
        backlog = max(map(self.backlog, self.cursors)) if self.cursors else 0
        if backlog > self.backlog_peak:
            self.backlog_peak = backlog
        if self.is_full != (backlog > self.limits.backlog_bytes):
            self.is_full = not self.is_full
            self.on_pressure(self.is_full)

    # Trimming

    def allow(self, size: int) -> None:
        """Set how large the log may be."""
        self._allowance, self._next_check = size, 0
        if self.size > size:
            self._trim()

    def current(self) -> RunSnapshot | None:
        """The run as it stands, unless it is over or in another worker."""
        if self.view is None:
            return None
        if self._held.size:  # the view has these already
            self._number_held()
        return RunSnapshot(self.last_seq, encode(self.view()))

    def rebase(self) -> None:
        """Save the view as it stands, for readers who come too late for the events before it."""
        base = self.current()
        assert base
        # The last quarter is left for new events, so that rebasing is rare.
        room = self._allowance * 0.75
        self.base = base if len(base.json) <= room else None
        room -= len(base.json) if self.base else 0
        if self.offset - self.offset_at(self.floor) > room:
            self.floor = self._seq_at(self.offset - room)
        self._saved = self.offset - self.size
        self.cursor_moved()

    def _trim(self) -> None:
        # The first client must find the first event.
        if self.view and self.opened.is_set():
            self.rebase()
