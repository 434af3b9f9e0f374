"""What one worker does in the background for the runs that it owns and those that it follows."""

import asyncio
from contextlib import suppress
from contextvars import Context
from typing import Any
from weakref import WeakValueDictionary

from redis.exceptions import RedisError

from agui_langgraph.log.redis.link import Link
from agui_langgraph.log.redis.mirror import Mirror
from agui_langgraph.log.redis.outbox import Fixed
from agui_langgraph.log.redis.records import Header, Message, Record, milliseconds
from agui_langgraph.log.redis.replica import Replica
from agui_langgraph.log.run_log import RunLog
from agui_langgraph.protocol.limits import Limits


class Worker:
    def __init__(self, link: Link) -> None:
        self.link = link
        self.loop = asyncio.get_running_loop()
        # By log id, those with more to write.
        self._mirrors: dict[str, Mirror] = {}
        # By log id. A replica lives for as long as a request holds it.
        self._replicas: WeakValueDictionary[str, Replica] = WeakValueDictionary()
        # By stream, those with readers and more to read.
        self._followed: dict[bytes, Replica] = {}
        self._inbox, self._inbox_place = link.keys.inbox(link.worker_id).encode(), b"0-0"
        # Ends the blocking read, so that the next takes in a new stream.
        self._doorbell = Fixed(link.post(link.worker_id, Message()))
        self._is_shutting_down = False
        # An empty context, or they would keep the first request's objects alive.
        self._tasks = [
            asyncio.create_task(link.repeat(step), context=Context())
            for step in (link.send_questions, link.send_writes, self._listen, self._keep_time)
        ]
        # A loop that is closing cancels them, and no run may then wait for Redis.
        self._tasks[0].add_done_callback(self._close_mirrors)

    def mirror(self, log: RunLog) -> Mirror:
        """It writes nothing until it is started."""
        return Mirror(log, self.link, lambda done: self._mirrors.pop(done.header.log_id, None))

    def start(self, mirror: Mirror) -> None:
        self._mirrors[mirror.header.log_id] = mirror

    async def log_of(self, header: Header, limits: Limits) -> RunLog:
        if mirror := self._mirrors.get(header.log_id):
            return mirror.log
        replica = self._replicas.get(header.log_id)
        if replica is None or replica.loss:
            replica = self._replicas[header.log_id] = Replica(header, limits, self.link, self._follow)
        await replica.load()
        return replica

    def shut_down(self) -> None:
        self._is_shutting_down = True
        for replica in list(self._followed.values()):
            self._follow(replica)

    async def aclose(self) -> None:
        self.shut_down()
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

    def _follow(self, replica: Replica) -> None:
        if self._is_shutting_down:
            replica.lose("shutdown", "The server is shutting down.")
        key = replica.key.encode()
        if replica.finished or not replica.cursors:
            if self._followed.get(key) is replica:
                del self._followed[key]
        elif key not in self._followed:
            self._followed[key] = replica
            self.link.schedule(self._doorbell)

    async def _keep_time(self) -> None:
        await asyncio.sleep(self.link.tick)
        self._tick()

    def _tick(self) -> None:
        for mirror in list(self._mirrors.values()):
            mirror.tick()
        for replica in list(self._followed.values()):
            replica.tick()

    async def _listen(self) -> None:
        places: Any = {key: replica.place for key, replica in self._followed.items()}
        places[self._inbox] = self._inbox_place
        try:
            streams: Any = await self.link.listener.xread(places, 1000, milliseconds(self.link.tick))
        except RedisError:
            # Redis may come back empty, and the threads must not look free for long.
            self._tick()
            raise
        for key, records in streams:
            if key == self._inbox:
                self._deliver(records)
            # A replica made since the read began may be further back.
            elif key in self._followed and self._followed[key].has_reached(places[key]):
                self._followed[key].take(records)

    def _deliver(self, records: list[Record]) -> None:
        for record_id, fields in records:
            self._inbox_place = record_id
            message = Message.model_validate_json(fields[b"message"])
            if mirror := self._mirrors.get(message.log_id):
                mirror.receive(message)
