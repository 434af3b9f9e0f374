"""The other workers' side: a local copy of another worker's log, shared by this worker's readers."""

import asyncio
import time
from collections.abc import Callable
from typing import Any
from uuid import uuid4

from agui_langgraph.log.catch_up import past_the_end
from agui_langgraph.log.entries import Entry, RunSnapshot, stamped
from agui_langgraph.log.redis.link import Link
from agui_langgraph.log.redis.outbox import Job
from agui_langgraph.log.redis.records import Audience, Header, InboxMessage, Record, position, unpack
from agui_langgraph.log.redis.scripts import Command
from agui_langgraph.log.run_log import RunLog
from agui_langgraph.protocol.errors import run_error
from agui_langgraph.protocol.events import RunError
from agui_langgraph.protocol.limits import Limits


class Replica(RunLog, Job):
    """It reports its slowest reader to the owner, which pauses the run and trims as it does for its own."""

    def __init__(
        self, header: Header, limits: Limits, link: Link, on_change: Callable[["Replica"], None]
    ) -> None:
        super().__init__(header.info, limits)
        self.header = header
        self.key = link.keys.log(header.log_id)
        self.last_record_id = b"0-0"
        # The RUN_ERROR for its readers, if the run went out of reach before its terminal event.
        self.loss: RunError | None = None
        self._id = uuid4().hex
        self._link = link
        self._on_change = on_change
        # One load at a time, or readers that come together would each fetch the whole log.
        self._loading = asyncio.Lock()
        self._heard_at = time.monotonic()
        self._ownerless_since: float | None = None
        self._reported_offset = 0

    async def load(self) -> None:
        async with self._loading:
            if not self.finished:
                records = await self._link.ask(("XRANGE", self.key, b"(" + self.last_record_id, "+"))
                self._heard_at = time.monotonic()
                self.take(records)

    def has_reached(self, record_id: bytes) -> bool:
        return position(record_id) <= position(self.last_record_id)

    def take(self, records: list[Record]) -> None:
        for record_id, fields in records:
            if self.loss or self.has_reached(record_id):
                continue
            self.last_record_id = record_id
            if b"base" in fields:
                self._skip_to(position(record_id)[0])
                floor, seq = map(int, fields[b"at"].split())
                self.floor = max(self.floor, floor)
                self.base = RunSnapshot(seq, fields[b"base"]) if fields[b"base"] else None
            else:
                after = int(fields[b"after"])
                self._skip_to(after)
                for kind, json in unpack(fields[b"events"])[self.last_seq - after :]:
                    self._add(kind, json)
        self.cursor_moved()
        if self.finished:
            self._on_change(self)

    def lose(self, error: RunError) -> None:
        if not self.finished:
            self.loss, self.finished = error, True
            self.wake_cursors()
            self._on_change(self)

    def tick(self) -> None:
        if time.monotonic() - self._heard_at > self._link.lease:
            self.lose(run_error("store_unavailable", "The run's events cannot be reached.", retryable=True))
        self._link.schedule(self)

    def is_past_end(self, seq: int) -> bool:
        # While the run goes on, a client may be ahead of us: it read from the owner, before Redis had it.
        return self.finished and not self.loss and seq > self.last_seq

    def closing_entries(self, seq: int) -> list[Entry]:
        if self.loss:
            # Unless the run is lost, the next number belongs to an event that the client can get elsewhere.
            number = seq + 1 if self.loss["code"] == "run_lost" else 0
            return [Entry(number, "RUN_ERROR", stamped(self.loss))]
        if self.is_past_end(seq):
            return [Entry(0, "RUN_ERROR", stamped(past_the_end().as_run_error()))]
        return []

    def audience_changed(self) -> None:
        self._on_change(self)
        if not self.finished or self.loss:
            self._link.schedule(self)

    def cursor_moved(self) -> None:
        super().cursor_moved()
        progress = self.entries.offset_at(self._slowest()) - self._reported_offset
        if progress > self.limits.backlog_bytes // 4 and not self.finished and self.cursors:
            self._link.schedule(self)

    def command(self) -> Command:
        seq = self._slowest()
        self._reported_offset = self.entries.offset_at(seq)
        audience = Audience(replica_id=self._id, clients=self.clients, attachments=self.connections, seq=seq)
        return self._link.post(self.header.owner, InboxMessage(log_id=self.header.log_id, audience=audience))

    def answered(self, reply: Any) -> None:
        now = self._heard_at = time.monotonic()
        self._ownerless_since = None if reply else self._ownerless_since or now
        # Wait a little before giving up. If Redis lost its data, the owner is about to write it all again.
        if self._ownerless_since and now - self._ownerless_since > 1.5 * self._link.tick:
            self.lose(run_error("run_lost", "The worker that had the run is gone.", retryable=True))

    def _slowest(self) -> int:
        return min((cursor.seq for cursor in self.cursors if not cursor.is_passive), default=self.last_seq)

    def _skip_to(self, seq: int) -> None:
        """Skip events that were trimmed before we read them. Readers who need them must reconnect."""
        if seq <= self.last_seq:
            return
        for cursor in list(self.cursors):
            if cursor.seq < seq:
                cursor.drop()
        self.entries.skip_to(seq)
        self.floor = seq
