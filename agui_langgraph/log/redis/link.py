"""One worker's three connections to Redis: for requests, for writing, and for listening."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any
from uuid import uuid4

from redis.exceptions import ClusterCrossSlotError, RedisError
from redis.exceptions import TimeoutError as RedisTimeoutError

from agui_langgraph.log.redis.outbox import Job, Outbox, Query
from agui_langgraph.log.redis.records import InboxMessage, Keys, milliseconds
from agui_langgraph.log.redis.scripts import POST, Command, ScriptCall
from agui_langgraph.log.redis.server import Connection, Server
from agui_langgraph.protocol.errors import RequestError, logger

# Writes gather for this long after each round.
_WRITE_INTERVAL = 0.01
_RETRY_INTERVAL = 0.2


class Link:
    def __init__(self, settings: dict[str, Any], prefix: str, lease: float) -> None:
        self.keys = Keys(prefix)
        # Set once `keys` is final.
        self.prepared = asyncio.Event()
        self.lease = lease
        # How often leases are renewed and checked.
        self.tick = lease / 10
        self.timeout = lease / 5
        self.worker_id = uuid4().hex
        self._prefix = prefix
        self._server = Server(settings, self.timeout)
        self.listener = Connection(self._server)
        # Each has its own connection, so that a request's query never waits behind a large batch of writes.
        self._queries = Outbox(Connection(self._server))
        self._writes = Outbox(Connection(self._server, only_writes=True))
        self._is_failing = False

    async def prepare(self) -> None:
        """Find out whether Redis is a cluster, by asking for keys of several slots at once.

        A cluster lets a script use only the keys of one slot, so there a hash tag puts all ours in one.
        """
        if self.prepared.is_set():
            return
        try:
            await self.ask(("EXISTS", *(f"{self._prefix}:{number}" for number in range(4))))
        except RequestError as error:
            if not isinstance(error.__cause__, ClusterCrossSlotError):
                raise
            self.keys = Keys(f"{{{self._prefix or 'agui'}}}")
        self._server.spare_key = self.keys.state("none")
        self.prepared.set()

    async def ask(self, command: Command) -> Any:
        """Send a command for an HTTP request, and return its reply. Raises a 503 if Redis does not answer."""
        try:
            # Ask twice, since a pause of this process, as for garbage collection, looks like a time-out too.
            with suppress(RedisTimeoutError):
                return await self._ask_once(command)
            return await self._ask_once(command)
        except RedisError as error:
            raise RequestError(503, "store_unavailable", "The store of runs cannot be reached.") from error

    async def _ask_once(self, command: Command) -> Any:
        query = Query(command)
        self._queries.schedule(query)
        return await query.answer

    def schedule(self, job: Job) -> None:
        self._writes.schedule(job)

    def post(self, worker_id: str, message: InboxMessage) -> Command:
        keys = [self.keys.inbox(worker_id), self.keys.state(message.log_id)]
        return ScriptCall(POST, keys, [message.model_dump_json(), milliseconds(self.lease)])

    async def send_queries(self) -> None:
        await self._queries.send_round()

    async def send_writes(self) -> None:
        await self._writes.send_round()
        if self._is_failing:
            self._is_failing = False
            logger.warning("Redis works again.")
        await asyncio.sleep(_WRITE_INTERVAL)

    async def repeat(self, step: Callable[[], Awaitable[None]]) -> None:
        """Run `step` again and again until the task is cancelled, with a pause after each failure."""
        task = asyncio.current_task()
        # redis-py can swallow a cancellation that comes just as a reply does, so check for one each time.
        while task and not task.cancelling():
            try:
                await step()
            except Exception as error:
                self._server.has_moved(error)
                if not self._is_failing:
                    logger.warning("Redis failed: %s", error, exc_info=not isinstance(error, RedisError))
                self._is_failing = True
                await asyncio.sleep(_RETRY_INTERVAL)

    async def aclose(self) -> None:
        for connection in (self.listener, self._queries.connection, self._writes.connection):
            await connection.aclose()
