"""Places in a run's log, and the readers that clients have."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from agui_langgraph.log.entries import Entry

if TYPE_CHECKING:
    from agui_langgraph.log.run_log import RunLog

BATCH_BYTES = 64 * 1024


class ReaderDroppedError(Exception):
    """The reader fell too far behind to be served."""


class Cursor:
    """A place in a log. The log keeps all that follows it, and pauses the run while that is too much."""

    # A passive cursor never pauses the run. It is dropped if it falls too far behind.
    is_passive = False

    def __init__(self, log: RunLog, after: int, clients: int = 0) -> None:
        self.log = log
        # How many clients it stands for. A run with none is cancelled.
        self.clients = clients
        self.seq = after
        self.offset = log.entries.offset_at(after)
        log.cursors.add(self)

    def advance(self, seq: int) -> None:
        self.seq, self.offset = seq, self.log.entries.offset_at(seq)
        self.log.cursor_moved()

    def wake(self) -> None:
        """The log has new events."""

    def drop(self) -> None:
        """The events that this cursor needs next are gone."""
        self.close()

    def close(self) -> None:
        if self in self.log.cursors:
            self.log.cursors.remove(self)
            self.log.cursor_moved()
            if self.clients:
                self.log.audience_changed()


class Reader(Cursor):
    """A client's cursor. Until it `is_done`: `take` a batch, send it, and await `more`."""

    def __init__(self, log: RunLog, after: int, *, patient: bool, passive: bool) -> None:
        super().__init__(log, after, clients=0 if passive else 1)
        self.is_passive = passive
        self._loop = asyncio.get_running_loop()
        self.dropped: asyncio.Future[None] = self._loop.create_future()
        self.is_done = False
        self.last_progress = time.monotonic()
        self._patient = patient
        # The last entry of the batch that is being sent.
        self._taken: Entry | None = None
        self._must_start_graph = not passive
        self._waiter: asyncio.Future[None] | None = None
        # One recurring timer checks for stalls and heartbeats. A time-out on each wait would be costly.
        self._timer = self._loop.call_later(min(log.limits.heartbeat, log.limits.reader_stall), self._check)

    def take(self) -> list[Entry]:
        """The next entries. There may be none, as when a heartbeat is due."""
        if self.dropped.done():
            raise ReaderDroppedError("The reader fell behind: see Limits.reader_stall.")
        log, self.last_progress = self.log, time.monotonic()
        if batch := log.entries_after(self.seq, BATCH_BYTES):
            self._taken = batch[-1]
            if self._must_start_graph:
                self._must_start_graph = False
                log.control.opened.set()
        elif log.finished:
            self.is_done = True
            batch = log.closing_entries(self.seq)
        return batch

    def more(self) -> asyncio.Future[None]:
        """Mark the last batch as sent, and return a future that resolves when there may be more to take.

        This is not a coroutine, since that would cost more for each token.
        """
        log = self.log
        if taken := self._taken:
            self.seq, self.offset, self._taken = taken.seq, taken.offset, None
            log.cursor_moved()
        waiter: asyncio.Future[None] = self._loop.create_future()
        if log.has_news(self.seq) or self.dropped.done():
            waiter.set_result(None)
        else:
            self._waiter, log.is_awaited = waiter, True
        return waiter

    def idle(self) -> asyncio.Future[None]:
        """Wait for events or for the next heartbeat, without taking any."""
        self.last_progress = time.monotonic()
        return self.more()

    def in_slices(self, chunk: bytes) -> Iterator[bytes]:
        """For sending a large event, so that a slow client is seen to make progress."""
        for start in range(0, len(chunk), BATCH_BYTES):
            yield chunk[start : start + BATCH_BYTES]
            self.last_progress = time.monotonic()

    def wake(self) -> None:
        if self._waiter:
            if not self._waiter.done():
                self._waiter.set_result(None)
            self._waiter = None

    def close(self) -> None:
        self._timer.cancel()
        super().close()
        if self._must_start_graph:
            self.log.control.opened.set()

    def drop(self) -> None:
        self.close()
        if not self.dropped.done():
            self.dropped.set_result(None)
        self.wake()

    def _check(self) -> None:
        """Drop a client that is stuck in a send, or wake an idle one so that it sends a heartbeat."""
        limits, quiet = self.log.limits, time.monotonic() - self.last_progress
        is_stalled = self._waiter is None and quiet >= limits.reader_stall
        if is_stalled and (not self._patient or self.log.backlog(self) > limits.backlog_bytes):
            self.drop()
            return
        if quiet >= limits.heartbeat:
            self.wake()
        wait = limits.heartbeat - quiet if quiet < limits.heartbeat else limits.heartbeat
        self._timer = self._loop.call_later(min(wait, limits.reader_stall), self._check)
