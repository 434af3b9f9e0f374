"""The owner's side: copies a run's log to Redis, and holds the lease on its thread."""

import asyncio
import math
import time
from collections.abc import Callable
from typing import Any
from uuid import uuid4

from agui_langgraph.log.reader import Cursor
from agui_langgraph.log.redis.link import Link
from agui_langgraph.log.redis.outbox import Job
from agui_langgraph.log.redis.records import Audience, Header, Message, Phase, milliseconds, pack
from agui_langgraph.log.redis.scripts import CLAIM, WRITE, Command
from agui_langgraph.log.run_log import RunLog

# The part of a lease after which a run is stopped, so that it ends before another can have its thread.
_SAFE_SHARE = 0.8


class RemoteClients(Cursor):
    """The clients that follow a run through one replica."""

    attachments = 0
    heard_at = 0.0


class Mirror(Cursor, Job):
    def __init__(self, log: RunLog, link: Link, on_done: Callable[["Mirror"], object]) -> None:
        super().__init__(log, 0)
        self.header = Header(log_id=uuid4().hex, owner=link.worker_id, info=log.info)
        # Set once other workers can have the thread, and once they can read the whole log.
        self.freed, self.done = asyncio.Event(), asyncio.Event()
        self._link = link
        self._on_done = on_done
        self._stored_header = self.header.model_dump_json()
        keys, info, log_id = link.keys, log.info, self.header.log_id
        self._keys = [
            keys.thread(info.thread_key),
            keys.request(info),
            keys.run(info.thread_key, info.run_id),
            keys.state(log_id),
            keys.log(log_id),
        ]
        self._retention = log.limits.retention
        self._is_released = self._is_withdrawn = False
        self._renewed_at = time.monotonic()
        # The last event and the base that Redis has.
        self._top = 0
        self._base_at = ""
        # About the command in flight: when it was made, its base, and whether it frees the thread.
        self._sent = (0.0, "", False)
        self._remote: dict[str, RemoteClients] = {}

    def claim(self) -> Command:
        thread, request, _, state, _ = self._keys
        return CLAIM.call([thread, request, state], self._stored_header, milliseconds(self._link.lease))

    def release(self, *, keep: bool) -> None:
        """Without `keep`, the run can no longer be found."""
        self._is_released = True
        self._retention *= keep
        self.wake()

    def withdraw(self) -> None:
        """Take back a claim that began no run."""
        self._is_withdrawn = True
        self.release(keep=False)

    def wake(self) -> None:
        self._link.schedule(self)

    def command(self) -> Command:
        log, link = self.log, self._link
        after = max(self._top, log.discarded)
        events = pack(log.entries_after(after, math.inf))
        phase = Phase.RELEASED if self._is_released else Phase.STOPPING if log.stop_reason else Phase.RUNNING
        # A finished log stays a moment longer than it can be found, for those who are reading it.
        kept = self._retention + (link.timeout if log.finished else link.lease)
        findable = self._retention + (0 if log.finished else link.lease)
        is_findable = log.last_seq and (self._retention or not self._is_released)
        trim = min([log.floor, *(remote.seq for remote in self._remote.values() if remote.clients)])
        arguments: list[bytes | str | int] = [
            *(self._stored_header, phase, milliseconds(kept if log.finished else link.lease)),
            *(milliseconds(findable) if is_findable else 0, milliseconds(kept)),
            *(self._top, after, log.last_seq, events, trim),
        ]
        base_at = f"{log.floor} {log.base.seq if log.base else 0}" if log.base or log.floor else ""
        if base_at != self._base_at:
            arguments += [base_at, log.base.json if log.base else b""]
        self._sent = (time.monotonic(), base_at, self._is_released)
        return WRITE.call(self._keys, *arguments)

    def answered(self, reply: Any) -> None:
        verdict, top = reply
        if verdict == b"displaced":
            self._abandon()
            return
        self._renewed_at, base_at, freed = self._sent
        # Redis is not where we left it if an answer got lost, or if it lost data. Go on from where it is.
        self._top, self._base_at = top, base_at if verdict == b"written" else ""
        self.advance(top)
        if freed:
            self.freed.set()
        if verdict != b"written":
            self.wake()
        elif (self._is_withdrawn and freed) or (self.log.finished and top == self.log.last_seq):
            self.close()

    def receive(self, message: Message) -> None:
        if message.cancel:
            self.log.stop("cancelled")
        if message.audience:
            self._note(message.audience)

    def tick(self) -> None:
        now, lease = time.monotonic(), self._link.lease
        if now - self._renewed_at > _SAFE_SHARE * lease:
            self._abandon()
        # Until then, Redis may come back in time to be told how the run ended.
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

    def _abandon(self) -> None:
        self.log.stop("store_unavailable")
        self.release(keep=True)
        self.freed.set()

    def _note(self, audience: Audience) -> None:
        log = self.log
        before = self._remote.get(audience.replica_id)
        remote = self._remote[audience.replica_id] = RemoteClients(log, audience.seq, audience.clients)
        remote.attachments, remote.heard_at = audience.attachments, time.monotonic()
        log.attachments += audience.attachments - (before.attachments if before else 0)
        if before:
            before.close()
        if audience.clients:
            log.opened.set()
            log.audience_changed()
        else:
            remote.close()
