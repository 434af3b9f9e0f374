"""The store for several workers."""

import asyncio
import math

from redis.asyncio import Redis

from agui_langgraph.log.entries import RunInfo
from agui_langgraph.log.feeds import Feed
from agui_langgraph.log.local import LocalLogs
from agui_langgraph.log.redis.feed import NoticeFeed
from agui_langgraph.log.redis.link import Link
from agui_langgraph.log.redis.mirror import Mirror
from agui_langgraph.log.redis.records import Header, InboxMessage, Phase, milliseconds
from agui_langgraph.log.redis.scripts import LINE, PURGE, ScriptCall
from agui_langgraph.log.redis.server import settings_of
from agui_langgraph.log.redis.worker import Worker
from agui_langgraph.log.run_log import RunLog
from agui_langgraph.log.store import ThreadBusyError
from agui_langgraph.protocol.errors import RequestError, thread_deleted
from agui_langgraph.protocol.limits import Limits


class RedisStore:
    """Lets any worker reconnect to, follow, cancel or wait for a run that another one owns.

    Args:
        url: `redis://`, `rediss://` or `unix://`, as redis-py reads it, or a `redis.asyncio.Redis`. The store
            makes its own connections with a client's settings, and neither uses nor closes the client's.
        prefix: Starts every key. Give each graph that shares a Redis its own.
        lease: Seconds until a killed worker's threads are free. Runs ride out an outage of 70% of it.
    """

    def __init__(self, url: str | Redis, *, prefix: str = "agui", lease: float = 10) -> None:
        self._settings = settings_of(url)
        if not 1 <= lease < math.inf:
            raise ValueError(f"lease must be at least 1 second, not {lease!r}.")
        # Kept alive, as a Sentinel client's settings refer to it only weakly.
        self._source = url
        self._prefix, self._lease = prefix, lease
        self._mirrors: dict[RunLog, Mirror] = {}
        self._worker: Worker | None = None
        self.open(Limits())

    def open(self, limits: Limits) -> None:
        # This worker's own runs, which go on working for its own clients while Redis is away.
        self._local = LocalLogs(limits, self._forget)

    async def claim(self, log: RunLog, *, most_waiting: float = 0) -> RunLog:
        key = log.info.thread_key
        if earlier := self._local.repeated(log.info):
            return await self._unless_deleted(earlier)
        if len(ahead := self._local.live(key)) > most_waiting:
            raise ThreadBusyError(stopping=ahead[0].control.stop_reason is not None)
        worker = await self._started()
        mirror = worker.mirror(log)
        try:
            standing, ticket = await worker.link.ask(mirror.claim(most_waiting))
            header = Header.parse(standing)
            if header == mirror.header:
                if not ticket and self._local.holder(key):  # Redis has lost the lease of a run that goes on
                    raise ThreadBusyError(stopping=False)
                self._local.add(log)
                self._mirrors[log] = mirror
                mirror.start(ticket)
                return log
        except BaseException:
            # The claim may have arrived, though its answer did not.
            mirror.withdraw()
            raise
        mirror.close()
        if header.info.fingerprint == log.info.fingerprint:
            return await self._unless_deleted(await worker.log_of(header))
        phase = await worker.link.ask(("HGET", worker.link.keys.state(header.log_id), "phase"))
        raise ThreadBusyError(stopping=phase != Phase.RUNNING.encode())

    def announce(self, log: RunLog) -> None:
        self._mirrors[log].announce()

    async def release(self, log: RunLog, *, keep: bool) -> None:
        mirror = self._mirrors[log] if keep else self._mirrors.pop(log)
        self._local.finish(log, keep=keep)
        mirror.release(keep=keep)
        await mirror.freed.wait()

    async def find(self, thread_key: str, run_id: str) -> RunLog | None:
        if log := self._local.running(thread_key, run_id):
            return log
        own = self._local.finished(thread_key, run_id)
        try:
            worker = await self._started()
            keys = worker.link.keys
            live = await self._line(thread_key)
            latest, is_deleted = await worker.link.ask(
                ("MGET", keys.run(thread_key, run_id), keys.deleted(thread_key))
            )
        except RequestError as error:
            if own and error.code == "store_unavailable":
                return own
            raise
        if is_deleted:  # a new thread may be starting under the same id
            own = latest = None
        # Another worker may have had a later run under the same id.
        headers = [*live, Header.parse(latest)] if latest else live
        header = next((header for header in headers if header.info.run_id == run_id), None)
        if header is None or (own and own.info == header.info):
            return own
        return await worker.log_of(header)

    async def active(self, thread_key: str) -> RunLog | None:
        log = self._local.holder(thread_key)
        if log is None and (header := await self._holder(thread_key)):
            log = await (await self._started()).log_of(header)
        return log if log and not log.info.is_hold else None

    async def cancel(self, thread_key: str, run_id: str) -> bool:
        if log := self._local.running(thread_key, run_id):
            log.control.stop("cancelled")
            return True
        found = [header for header in await self._line(thread_key) if header.info.run_id == run_id]
        await self._cancel(found[:1])
        return bool(found)

    async def cancel_ahead(self, log: RunLog) -> None:
        line, own = await self._line(log.info.thread_key), self._mirrors[log].header
        await self._cancel(line[: line.index(own)] if own in line else line)

    async def follow(self, thread_key: str) -> Feed:
        worker = await self._started()
        newest = await worker.link.ask(("XREVRANGE", worker.link.keys.notices(), "+", "-", "COUNT", 1))
        feed = NoticeFeed(thread_key, newest[0][0] if newest else b"0-0", worker.log_of)
        worker.feeds.add(feed)
        try:
            # A run that has not begun is still to be announced. One that was announced meanwhile is no older.
            header = await self._holder(thread_key)
            if header and (await worker.log_of(header)).has_begun and feed.newest is None:
                feed.offer(header)
        except BaseException:
            feed.end()
            raise
        return feed

    async def purge(self, thread_key: str) -> None:
        self._local.forget_thread(thread_key)
        link = (await self._started()).link
        about = Header(log_id="", owner=link.worker_id, info=RunInfo(thread_key, "", ""))
        index, longest_kept = link.keys.index(thread_key), self._local.limits.retention + link.lease
        keys = [index, link.keys.deleted(thread_key), link.keys.notices()]
        times = [milliseconds(link.lease), milliseconds(longest_kept)]
        stored = await link.ask(ScriptCall(PURGE, keys, [about.model_dump_json(), *times]))
        await link.ask(("DEL", index, *stored))

    def end_feeds(self) -> None:
        if self._worker:
            self._worker.feeds.end_all()

    def relay(self, is_allowed: bool) -> None:
        if self._worker:
            self._worker.relay(is_allowed)

    async def aclose(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            await worker.aclose()
        self._local.forget_all()

    async def _started(self) -> Worker:
        """The worker, started on first use, since a server may import the app and then fork."""
        if self._worker is None or self._worker.loop is not asyncio.get_running_loop():
            self._worker = Worker(Link(self._settings, self._prefix, self._lease), self._local)
        worker = self._worker
        await worker.link.prepare()
        return worker

    def _forget(self, log: RunLog, is_evicted: bool) -> None:
        mirror = self._mirrors.pop(log)
        if is_evicted:  # otherwise its keys expire by themselves
            mirror.release(keep=False)

    async def _unless_deleted(self, earlier: RunLog) -> RunLog:
        """A repeated request must not get an answer that another worker has just deleted."""
        try:
            link = (await self._started()).link
            is_deleted = earlier.finished and await link.ask(
                ("EXISTS", link.keys.deleted(earlier.info.thread_key))
            )
        except RequestError:  # a worker serves its own runs while Redis is away
            return earlier
        if is_deleted:
            raise thread_deleted()
        return earlier

    async def _holder(self, thread_key: str) -> Header | None:
        link = (await self._started()).link
        stored = await link.ask(("GET", link.keys.thread(thread_key)))
        return Header.parse(stored) if stored else None

    async def _line(self, thread_key: str) -> list[Header]:
        link = (await self._started()).link
        keys = [link.keys.thread(thread_key), link.keys.queue(thread_key)]
        return [Header.parse(stored) for stored in await link.ask(ScriptCall(LINE, keys, []))]

    async def _cancel(self, headers: list[Header]) -> None:
        link = (await self._started()).link
        # From the back of the line, so that none of them starts because the one before it has stopped.
        for header in reversed(headers):
            await link.ask(link.post(header.owner, InboxMessage(log_id=header.log_id, cancel=True)))
