"""A run's events, numbered and encoded once. Old ones give way to a snapshot when there are too many."""

import asyncio
import math
import time
from collections.abc import Callable, Mapping
from typing import Any, cast

from agui_langgraph.log.control import Control
from agui_langgraph.log.deltas import JOINABLE, HeldDeltas
from agui_langgraph.log.entries import Entry, PackedEntries, RunInfo, RunSnapshot, stamped
from agui_langgraph.log.opening import FEWEST_MESSAGES, OpeningSnapshot
from agui_langgraph.log.reader import BATCH_BYTES, Cursor, Reader
from agui_langgraph.protocol.events import TERMINAL, Terminal
from agui_langgraph.protocol.frame_limit import FRAME_BYTES, within_frame_limit
from agui_langgraph.protocol.jsonable import Json, encode
from agui_langgraph.protocol.limits import Limits
from agui_langgraph.protocol.transcript import Transcript

# Sizes are checked as deltas pile up by this fraction of a limit, not for each token.
_CHECKS_PER_LIMIT = 64


class RunLog:
    """Passes a run's events to its readers, and tells `control` when they are behind or gone."""

    def __init__(self, info: RunInfo, limits: Limits, on_event: Callable[[Json], None] | None = None) -> None:
        """`on_event` is told of every event but deltas."""
        self.info = info
        self.limits = limits
        self.entries = PackedEntries()
        self.control = Control()
        self.cursors: set[Cursor] = set()
        # Events up to this one are trimmed. They are discarded once every cursor has passed them.
        self.floor = 0
        # A snapshot that replaces the trimmed events, or the thread as the run began. None if too large.
        self.base: RunSnapshot | None = None
        self.finished = False
        # Whether a reader is waiting for the next event. If none is, deltas are held and joined.
        self.is_awaited = False
        # For metrics. `connections` counts every client that has read the run, on any worker.
        self.connections = 0
        self.backlog_peak = 0
        self.longest_gap = 0.0
        self._on_event = on_event
        # The transcript and state as a client has them. Only while the run goes on in this worker.
        self._view: Transcript | None = None
        self._previous_base: RunSnapshot | None = None
        self._written_at = math.inf
        # Sizes are checked again when this many bytes have been appended in all.
        self._next_check = 0
        # How large the log may be just now. It shrinks as more runs share the worker's memory.
        self._allowance = limits.log_bytes
        self._held = HeldDeltas()

    @property
    def last_seq(self) -> int:
        return self.entries.last_seq

    @property
    def has_begun(self) -> bool:
        """False while the run waits in line or is being planned."""
        return self.last_seq > 0

    @property
    def size(self) -> int:
        kept = self.entries.offset - self.entries.offset_at(self.floor)
        return kept + (self.base.size if self.base else 0)

    @property
    def clients(self) -> int:
        return sum(cursor.clients for cursor in self.cursors)

    # Writing

    def comes_after(self, earlier: "RunLog") -> None:
        """Note the thread's previous run, so that `begin` need not measure the same messages again."""
        self._previous_base = earlier.base

    def begin(self, view: Transcript) -> None:
        """Write the first event. The run applies each later one to `view` before it appends it."""
        self._view, messages = view, view.messages()
        previous, self._previous_base = self._previous_base, None
        opening = (
            OpeningSnapshot(messages, view.state, previous) if len(messages) >= FEWEST_MESSAGES else None
        )
        self.rebase(opening if opening and opening.size <= min(self._room(), FRAME_BYTES) else None)
        self.append(self.info.started())

    def end(self, terminal: Terminal) -> None:
        """Write the last event, and let go of the run, which the log outlives."""
        if not self.has_begun:
            self.begin(Transcript())
        self._view = None
        self.control.close()
        self.append(terminal)
        self._on_event = None
        self._held.flowing.clear()

    def append(self, event: Mapping[str, Any]) -> None:
        """Number and encode the event. A delta that no reader is waiting for is held, to join the next."""
        now = time.monotonic()
        if now - self._written_at > self.longest_gap:
            self.longest_gap = now - self._written_at
        self._written_at = now
        kind, held = event["type"], self._held
        is_delta = kind in JOINABLE and "metadata" not in event
        if held.size and not (is_delta and kind == held.type):
            self._flush_held()
        if not is_delta:
            if self._on_event:
                self._on_event(cast(Json, event))
            self._add(kind, stamped(event))
        elif self.limits.join_window:
            self._hold_for_window(held.add(event))
        elif self.is_awaited:
            self._add(kind, stamped(event))
        else:
            held.add(event)
            self.wake_cursors()
        if not is_delta or self.entries.offset + held.size >= self._next_check:
            self._check_sizes()

    def _check_sizes(self) -> None:
        # Joined deltas are much smaller than separate ones. Flush them at this size, or the model would run
        # on for a long while before a stalled reader's backlog paused it.
        if self._held.size >= (BATCH_BYTES if self.limits.join_window else 2 * self.limits.backlog_bytes):
            self._flush_held()
        self._measure_backlog()
        if self.size + self._held.size > self._allowance:
            self._trim()
        step = min(self._allowance, self.limits.backlog_bytes) // _CHECKS_PER_LIMIT
        self._next_check = self.entries.offset + self._held.size + step

    def _add(self, kind: str, json: bytes) -> None:
        self.entries.add(kind, json)
        self.finished = kind in TERMINAL
        self.wake_cursors()

    def _hold_for_window(self, key: str) -> None:
        held = self._held
        if key not in held.flowing:  # a first token never waits
            held.flowing.add(key)
            self._flush_held()
        elif held.window is None:
            held.window = asyncio.get_running_loop().call_later(self.limits.join_window, self._flush_held)

    def _flush_held(self) -> None:
        for event in self._held.take():
            self._add(event["type"], stamped(event))

    def wake_cursors(self) -> None:
        self.is_awaited = False
        for cursor in self.cursors:
            cursor.wake()

    # Reading

    def read(self, after: int = 0, *, patient: bool = False, passive: bool = False) -> Reader:
        """A reader of the events that follow number `after`.

        A patient one is dropped for stalling only once it is far behind. A passive one has no effect on the
        run: it does not start it, pause it or keep it alive.
        """
        reader = Reader(self, after, patient=patient, passive=passive)
        self.connections += not passive
        self.audience_changed()
        return reader

    def is_past_end(self, seq: int) -> bool:
        return seq > self.last_seq

    def has_ended_at(self, seq: int) -> bool:
        """Whether a reader who has event `seq` has nothing more to get."""
        return self.finished and seq == self.last_seq and not self.closing_entries(seq)

    def has_news(self, seq: int) -> bool:
        return seq < self.entries.last_seq or self.finished or bool(self._held.size and not self._held.window)

    def entries_after(self, seq: int, about_bytes: float) -> list[Entry]:
        # Flush the held deltas, unless the reader has a full batch without them. Then they can grow further.
        entries, held = self.entries, self._held
        if held.size and not held.window and entries.offset - entries.offset_at(seq) < about_bytes:
            self._flush_held()
        return entries.after(seq, about_bytes)

    def closing_entries(self, seq: int) -> list[Entry]:
        """A last error for a reader at `seq` that gets no terminal event. Only a Redis replica has one."""
        return []

    def backlog(self, cursor: Cursor) -> int:
        return self.entries.offset - cursor.offset + self._held.size

    def audience_changed(self) -> None:
        self.control.count_clients(self.clients)

    def cursor_moved(self) -> None:
        if self.control.is_paused:
            self._measure_backlog()
        if self.floor and self.floor > self.entries.discarded:
            self._discard_trimmed()

    def _discard_trimmed(self) -> None:
        too_far_back = self.entries.offset_at(self.floor) - self.limits.backlog_bytes
        for cursor in [each for each in self.cursors if each.is_passive and each.offset < too_far_back]:
            self.cursors.remove(cursor)
            cursor.drop()
        self.entries.discard(min([self.floor, *(cursor.seq for cursor in self.cursors)]))

    def _measure_backlog(self) -> None:
        backlog = max([self.backlog(cursor) for cursor in self.cursors if not cursor.is_passive], default=0)
        if backlog > self.backlog_peak:
            self.backlog_peak = backlog
        if self.control.is_paused != (is_behind := backlog > self.limits.backlog_bytes):
            self.control.pause(is_behind)

    # Trimming

    def allow(self, size: int) -> None:
        """Set how large the log may be."""
        self._allowance, self._next_check = size, 0
        if self.size > size:
            self._trim()

    def current(self) -> RunSnapshot | None:
        """The run as it stands, unless it is over or in another worker."""
        if (view := self._view) is None:
            return None
        if self._held.size:  # the view has these already
            self._flush_held()
        fields = {"messages": within_frame_limit(view.messages()), "state": view.state, "begun": view.begun()}
        return RunSnapshot(self.last_seq, encode(fields))

    def rebase(self, base: RunSnapshot | None = None) -> None:
        """Save the view as it stands, for readers who come too late for the events before it."""
        base, room = base or self.current(), self._room()
        assert base
        self.base = base if base.size <= room else None
        room -= base.size if self.base else 0
        entries = self.entries
        if entries.offset - entries.offset_at(self.floor) > room:
            self.floor = entries.seq_at(entries.offset - room)
        self.cursor_moved()

    def _room(self) -> float:
        """The bytes that the base and the kept events may take. A quarter stays free, so trims are rare."""
        return self._allowance * 0.75

    def _trim(self) -> None:
        # Never before the first client has started to read, since it must get the run from its first event.
        if self._view is not None and self.control.opened.is_set():
            self.rebase()
