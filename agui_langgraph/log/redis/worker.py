"""What one worker does in the background for the runs that it owns and those that it reads."""

import asyncio
from contextlib import suppress
from contextvars import Context
from typing import Any
from weakref import WeakValueDictionary

from redis.exceptions import RedisError

from agui_langgraph.log.feeds import Feeds
from agui_langgraph.log.local import LocalLogs
from agui_langgraph.log.redis.feed import NoticeFeed
from agui_langgraph.log.redis.link import Link
from agui_langgraph.log.redis.mirror import Mirror
from agui_langgraph.log.redis.outbox import FixedCommand
from agui_langgraph.log.redis.records import Header, InboxMessage, Record, milliseconds
from agui_langgraph.log.redis.replica import Replica
from agui_langgraph.log.run_log import RunLog
from agui_langgraph.protocol.errors import RequestError, shutting_down


class Worker:
    def __init__(self, link: Link, local: LocalLogs) -> None:
        self.link = link
        self.loop = asyncio.get_running_loop()
        self.feeds: Feeds[NoticeFeed] = Feeds()
        self._local = local
        # By log id, the mirrors that have more to write.
        self._mirrors: dict[str, Mirror] = {}
        # By log id. A replica lives for as long as a request holds it.
        self._replicas: WeakValueDictionary[str, Replica] = WeakValueDictionary()
        # By the key of their stream, the replicas that have readers and more to read.
        self._relayed: dict[bytes, Replica] = {}
        self._may_relay = True
        # The ids of the last records read.
        self._inbox_place = self._notices_place = b"0-0"
        # An empty context, or they would keep the first request's objects alive.
        self._tasks = [
            asyncio.create_task(link.repeat(step), context=Context())
            for step in (link.send_queries, link.send_writes, self._listen, self._tick_later)
        ]
        # A closing event loop cancels these tasks. Close the mirrors then, or runs would wait for ever.
        self._tasks[0].add_done_callback(self._close_mirrors)

    def mirror(self, log: RunLog) -> Mirror:
        mirror = Mirror(log, self.link, lambda done: self._mirrors.pop(done.header.log_id, None))
        self._mirrors[mirror.header.log_id] = mirror
        return mirror

    async def log_of(self, header: Header) -> RunLog:
        if mirror := self._mirrors.get(header.log_id):
            return mirror.log
        replica = self._replicas.get(header.log_id)
        if replica is None or replica.loss:
            replica = Replica(header, self._local.limits, self.link, self._replica_changed)
            self._replicas[header.log_id] = replica
        await replica.load()
        return replica

    def relay(self, is_allowed: bool) -> None:
        self._may_relay = is_allowed
        for replica in list(self._relayed.values()):
            self._replica_changed(replica)

    async def aclose(self) -> None:
        self.feeds.end_all()
        self.relay(False)
        with suppress(TimeoutError):
            async with asyncio.timeout(self.link.timeout):
                for mirror in list(self._mirrors.values()):
                    await mirror.done.wait()
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)
        await self.link.aclose()

    def _close_mirrors(self, _: object) -> None:
        for mirror in list(self._mirrors.values()):
            mirror.close()

    def _replica_changed(self, replica: Replica) -> None:
        if not self._may_relay:
            replica.lose(shutting_down().as_run_error())
        key = replica.key.encode()
        if replica.finished or not replica.cursors:
            if self._relayed.get(key) is replica:
                del self._relayed[key]
        elif key not in self._relayed:
            self._relayed[key] = replica
            # A post to our own inbox ends the blocking read, and the next read takes in the new stream.
            self.link.schedule(FixedCommand(self.link.post(self.link.worker_id, InboxMessage())))

    async def _tick_later(self) -> None:
        await asyncio.sleep(self.link.tick)
        self._tick()

    def _tick(self) -> None:
        for mirror in list(self._mirrors.values()):
            mirror.tick()
        for replica in list(self._relayed.values()):
            replica.tick()

    async def _listen(self) -> None:
        link = self.link
        await link.prepared.wait()
        inbox, notices = link.keys.inbox(link.worker_id).encode(), link.keys.notices().encode()
        places: Any = {key: replica.last_record_id for key, replica in self._relayed.items()}
        places |= {inbox: self._inbox_place, notices: self._notices_place}
        try:
            streams: Any = await (await link.listener.client()).xread(places, 1000, milliseconds(link.tick))
        except RedisError:
            # Redis may come back empty, and the threads must not look free for long.
            self._tick()
            raise
        for key, records in streams:
            if key == inbox:
                self._deliver(records)
            elif key == notices:
                self._handle_notices(records)
            # A replica made since the read began may be further back.
            elif key in self._relayed and self._relayed[key].has_reached(places[key]):
                self._relayed[key].take(records)

    def _deliver(self, records: list[Record]) -> None:
        for record_id, fields in records:
            self._inbox_place = record_id
            message = InboxMessage.model_validate_json(fields[b"message"])
            if mirror := self._mirrors.get(message.log_id):
                mirror.receive(message)

    def _handle_notices(self, notices: list[Record]) -> None:
        for notice_id, fields in notices:
            self._notices_place = notice_id
            try:
                header = Header.parse(fields[b"header"])
            except RequestError:  # from a newer release, whose runs this worker cannot read
                continue
            thread_key = header.info.thread_key
            feeds = [feed for feed in self.feeds.of(thread_key) if feed.is_news(notice_id)]
            match fields[b"kind"]:
                case b"started":
                    for feed in feeds:
                        feed.offer(header)
                case b"freed":
                    for log in self._local.live(thread_key):
                        log.wake_cursors()  # a waiting run's mirror is a cursor, and asks for the thread
                case b"deleted":
                    self._local.forget_thread(thread_key)
                    for feed in feeds:
                        feed.end()
