"""The store for several workers."""

import asyncio
import math

from redis.asyncio.connection import parse_url

from agui_langgraph.log.redis.link import Link
from agui_langgraph.log.redis.mirror import Mirror
from agui_langgraph.log.redis.records import Header, Keys, Message, Phase
from agui_langgraph.log.redis.worker import Worker
from agui_langgraph.log.run_log import RunLog
from agui_langgraph.log.store import MemoryStore, ThreadBusyError
from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.limits import Limits


class RedisStore:
    """Lets any worker reconnect to, cancel or refuse to double a run that another one owns.

    Args:
        url: `redis://`, `rediss://` or `unix://`, as redis-py reads it.
        prefix: Starts every key. Give each graph that shares a Redis its own.
        lease: Seconds until a killed worker's threads are free. Runs ride out an outage of 70% of it.
    """

    def __init__(self, url: str, *, prefix: str = "agui", lease: float = 10) -> None:
        parse_url(url)  # raises now, not on the first request
        if not 1 <= lease < math.inf:
            raise ValueError(f"lease must be at least 1 second, not {lease!r}.")
        self._url, self._keys, self._lease = url, Keys(prefix), lease
        # This worker's own runs, which go on working for its own clients while Redis is away.
        self._local = MemoryStore(on_forget=self._forget)
        self._mirrors: dict[RunLog, Mirror] = {}
        self._worker: Worker | None = None

    @property
    def limits(self) -> Limits:
        return self._local.limits

    @limits.setter
    def limits(self, limits: Limits) -> None:
        self._local.limits = limits

    async def claim(self, log: RunLog) -> RunLog:
        if earlier := self._local.repeated(log.info):
            return earlier
        worker = self._started()
        mirror = worker.mirror(log)
        try:
            header = Header.parse(await worker.link.ask(*mirror.claim()))
            if header.log_id == mirror.header.log_id and await self._local.claim(log) is log:
                self._mirrors[log] = mirror
                worker.start(mirror)
                return log
        except BaseException:
            # The claim may have arrived, though its answer did not.
            worker.start(mirror)
            mirror.withdraw()
            raise
        mirror.close()
        if header.info.fingerprint == log.info.fingerprint:
            return await worker.log_of(header, self.limits)
        phase = await worker.link.ask("HGET", self._keys.state(header.log_id), "phase")
        raise ThreadBusyError(stopping=phase != Phase.RUNNING.encode())

    async def release(self, log: RunLog, *, keep: bool) -> None:
        mirror = self._mirrors[log] if keep else self._mirrors.pop(log)
        await self._local.release(log, keep=keep)
        mirror.release(keep=keep)
        await mirror.freed.wait()

    async def find(self, thread_key: str, run_id: str) -> RunLog | None:
        if log := self._local.running(thread_key, run_id):
            return log
        own = await self._local.find(thread_key, run_id)
        try:
            headers = await self._headers(self._keys.thread(thread_key), self._keys.run(thread_key, run_id))
        except RequestError as error:
            if own and error.code == "store_unavailable":
                return own
            raise
        # Another worker may have had a later run under the same id.
        header = next((header for header in headers if header.info.run_id == run_id), None)
        if header is None or (own and own.info == header.info):
            return own
        return await self._started().log_of(header, self.limits)

    async def active(self, thread_key: str) -> RunLog | None:
        if log := await self._local.active(thread_key):
            return log
        header = await self._holder(thread_key)
        return await self._started().log_of(header, self.limits) if header else None

    async def cancel(self, thread_key: str, run_id: str) -> bool:
        if await self._local.cancel(thread_key, run_id):
            return True
        header = await self._holder(thread_key)
        if header is None or header.info.run_id != run_id:
            return False
        link = self._started().link
        await link.ask(*link.post(header.owner, Message(log_id=header.log_id, cancel=True)))
        return True

    def shut_down(self) -> None:
        self._started().shut_down()

    async def aclose(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            await worker.aclose()
        await self._local.aclose()

    def _started(self) -> Worker:
        """Not before the first request: a server may import the app, then fork."""
        if self._worker is None or self._worker.loop is not asyncio.get_running_loop():
            self._worker = Worker(Link(self._url, self._keys, self._lease))
        return self._worker

    def _forget(self, log: RunLog, is_early: bool) -> None:
        mirror = self._mirrors.pop(log)
        if is_early:  # otherwise its keys expire by themselves
            mirror.release(keep=False)

    async def _holder(self, thread_key: str) -> Header | None:
        return next(iter(await self._headers(self._keys.thread(thread_key))), None)

    async def _headers(self, *keys: str) -> list[Header]:
        found = await self._started().link.ask("MGET", *keys)
        return [Header.parse(stored) for stored in found if stored]
