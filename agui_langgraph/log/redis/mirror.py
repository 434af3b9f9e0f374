"""The owner's side: copies a run's log to Redis, and holds the lease on its thread."""

import asyncio
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple
from uuid import uuid4

from agui_langgraph.log.reader import Cursor
from agui_langgraph.log.redis.link import Link
from agui_langgraph.log.redis.outbox import Job
from agui_langgraph.log.redis.records import Audience, Header, InboxMessage, Phase, milliseconds, pack
from agui_langgraph.log.redis.scripts import CLAIM, WRITE, Argument, Command, ScriptCall
from agui_langgraph.log.run_log import RunLog

# The part of a lease after which a run is stopped, so that it ends before another can have its thread.
_SAFE_SHARE = 0.8


class RemoteClients(Cursor):
    """The clients that read a run through one replica."""

    connections = 0
    heard_at = 0.0


class _Write(NamedTuple):
    """What must be remembered of a command until its answer comes."""

    made_at: float
    base_at: str
    frees_thread: bool


class Mirror(Cursor, Job):
    """As a cursor it is woken by each new event. As a job it writes all that Redis lacks in one command."""

    def __init__(self, log: RunLog, link: Link, on_done: Callable[["Mirror"], object]) -> None:
        super().__init__(log, 0)
        self.header = Header(log_id=uuid4().hex, owner=link.worker_id, info=log.info)
        # Set once other workers can have the thread, and once they can read the whole log.
        self.freed, self.done = asyncio.Event(), asyncio.Event()
        self._link = link
        self._on_done = on_done
        self._stored_header = self.header.model_dump_json()
        keys, info, log_id = link.keys, log.info, self.header.log_id
        thread = info.thread_key
        # The keys of every write, and those that only a write with upkeep needs.
        self._keys = [
            keys.thread(thread),
            keys.request(info),
            keys.run(thread, info.run_id),
            keys.state(log_id),
            keys.log(log_id),
        ]
        self._upkeep_keys = [keys.queue(thread), keys.index(thread), keys.deleted(thread), keys.notices()]
        self._retention = log.limits.retention
        self._is_started = self._is_released = self._is_withdrawn = self._is_announced = False
        # Its place in the thread's line, if it had to wait.
        self._ticket = b""
        # Upkeep is to update the thread's line, its index and the notices, which most writes can leave alone.
        self._is_upkeep_due = True
        self._renewed_at = time.monotonic()
        # The last event that Redis has, and its base as "FLOOR SEQ".
        self._stored_seq = 0
        self._base_at = ""
        self._in_flight = _Write(0, "", False)
        self._remote: dict[str, RemoteClients] = {}

    def claim(self, most_waiting: float) -> Command:
        keys, info = self._link.keys, self.log.info
        state = keys.state(self.header.log_id)
        lease, room = milliseconds(self._link.lease), int(min(most_waiting, 1e9))
        return ScriptCall(
            CLAIM,
            [keys.thread(info.thread_key), keys.request(info), state, keys.queue(info.thread_key)],
            [self._stored_header, info.fingerprint, lease, room],
        )

    def start(self, ticket: bytes) -> None:
        """Begin writing, now that the claim has worked. `ticket` is empty unless the run waits in line."""
        self._is_started, self._ticket = True, ticket
        self.log.control.stopped.add_done_callback(lambda _: self.wake())
        if ticket:
            self.wake()
        else:
            self.log.control.give_thread()

    def announce(self) -> None:
        self._is_announced = self._is_upkeep_due = True
        self.wake()

    def release(self, *, keep: bool) -> None:
        """Without `keep`, the run can no longer be found."""
        self._is_released = True
        if not keep:
            self._retention = 0
        self.wake()

    def withdraw(self) -> None:
        """Take back a claim that began no run."""
        self._is_started = self._is_withdrawn = True
        self.release(keep=False)

    def wake(self) -> None:
        if self._is_started:
            self._link.schedule(self)

    def command(self) -> Command:
        log, link, phase = self.log, self._link, self._phase()
        after = max(self._stored_seq, log.entries.discarded)
        events = pack(log.entries_after(after, math.inf))
        # A finished log stays a moment longer than it can be found, for those who are reading it.
        kept = self._retention + (link.timeout if log.finished else link.lease)
        findable = self._retention + (0 if log.finished else link.lease)
        is_findable = log.has_begun and (self._retention or not self._is_released)
        trim = min([log.floor, *(remote.seq for remote in self._remote.values() if remote.clients)])
        keys = self._keys
        arguments: list[Argument] = [
            *(self._stored_header, phase, milliseconds(kept if log.finished else link.lease)),
            *(milliseconds(findable) if is_findable else 0, milliseconds(kept)),
            *(self._stored_seq, after, log.last_seq, events, trim),
        ]
        base_at = f"{log.floor} {log.base.seq if log.base else 0}" if log.base or log.floor else ""
        if self._is_upkeep_due or phase != Phase.RUNNING or not self._stored_seq or base_at != self._base_at:
            self._is_upkeep_due = False
            keys = keys + self._upkeep_keys
            index_life = milliseconds(log.limits.retention + link.lease)
            arguments += [milliseconds(link.lease), index_life, self._ticket, int(self._is_announced)]
        if base_at != self._base_at:
            arguments += [base_at, log.base.json() if log.base else b""]
        self._in_flight = _Write(time.monotonic(), base_at, self._is_released)
        return ScriptCall(WRITE, keys, arguments)

    def answered(self, reply: Any) -> None:
        """`top` is the last event that Redis has."""
        verdict, top, has_thread = reply
        if verdict == b"deleted":
            self.close()
            return
        if verdict == b"displaced":
            self._abandon()
            return
        self._renewed_at, base_at, freed = self._in_flight
        # If a reply was lost or Redis lost data, its last event is not the one we expected. Resume there.
        self._stored_seq, self._base_at = top, base_at if verdict == b"written" else ""
        self.advance(top)
        if freed:
            # If Redis now loses the run, it is written again without a notice. A follower who came after it
            # ended would take that for a new run.
            self._is_announced = False
            self.freed.set()
        elif has_thread and not self._is_released:
            self.log.control.give_thread()
        if verdict != b"written":
            self.wake()
        elif freed and top == self.log.last_seq and (self.log.finished or self._is_withdrawn):
            self.close()

    def receive(self, message: InboxMessage) -> None:
        if message.cancel:
            self.log.control.stop("cancelled")
        if message.audience:
            self._update_audience(message.audience)

    def tick(self) -> None:
        if not self._is_started:
            return
        now, lease = time.monotonic(), self._link.lease
        self._is_upkeep_due = True
        if now - self._renewed_at > _SAFE_SHARE * lease:
            self._abandon()
        # Keep trying until the log would have expired anyway: Redis may return and get the run's ending.
        if now - self._renewed_at > lease + self._retention:
            self.close()
            return
        for replica_id, remote in list(self._remote.items()):
            if now - remote.heard_at > lease:
                self._remote.pop(replica_id).close()
        self.wake()

    def close(self) -> None:
        super().close()
        while self._remote:
            self._remote.popitem()[1].close()
        self.freed.set()
        self.done.set()
        self._on_done(self)

    def _phase(self) -> Phase:
        if self._is_released:
            return Phase.RELEASED
        if not self.log.control.has_thread.done():
            return Phase.QUEUED
        return Phase.STOPPING if self.log.control.stop_reason else Phase.RUNNING

    def _abandon(self) -> None:
        """Stop a run that has lost its lease, or is about to, since another run may then take the thread."""
        self.log.control.stop("store_unavailable")
        self.release(keep=True)
        self.freed.set()

    def _update_audience(self, audience: Audience) -> None:
        log = self.log
        before = self._remote.get(audience.replica_id)
        remote = self._remote[audience.replica_id] = RemoteClients(log, audience.seq, audience.clients)
        remote.connections, remote.heard_at = audience.attachments, time.monotonic()
        log.connections += audience.attachments - (before.connections if before else 0)
        if before:
            before.close()
        if audience.clients:
            log.control.opened.set()
            log.audience_changed()
        else:
            remote.close()
