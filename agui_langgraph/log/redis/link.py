"""One worker's three connections to Redis: for requests, for writing, and for listening."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any
from uuid import uuid4

from redis.asyncio import ConnectionPool, Redis
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ConnectionError as RedisConnectionError
from redis.exceptions import RedisError

from agui_langgraph.log.redis.outbox import Job, Outbox, Query
from agui_langgraph.log.redis.records import Keys, Message, milliseconds
from agui_langgraph.log.redis.scripts import POST, Command
from agui_langgraph.protocol.errors import RequestError, logger

# Writes gather for this long after each round.
_WRITE_INTERVAL = 0.01
_RETRY_INTERVAL = 0.2


class Link:
    def __init__(self, url: str, keys: Keys, lease: float) -> None:
        self.keys = keys
        self.lease = lease
        # How often leases are renewed and checked.
        self.tick = lease / 10
        self.timeout = lease / 5
        self.worker_id = uuid4().hex
        self.listener = self._connect(url)
        # Apart, so that neither waits for the other's large rounds.
        self._questions = Outbox(self._connect(url))
        self._writes = Outbox(self._connect(url))
        self._is_failing = False

    async def ask(self, *command: bytes | str | int) -> Any:
        """For a request, which is refused if Redis does not answer."""
        question = Query(command)
        self._questions.schedule(question)
        try:
            return await question.answer
        except RedisError as error:
            raise RequestError(503, "store_unavailable", "The store of runs cannot be reached.") from error

    def schedule(self, job: Job) -> None:
        self._writes.schedule(job)

    def post(self, worker_id: str, message: Message) -> Command:
        keys = [self.keys.inbox(worker_id), self.keys.state(message.log_id)]
        return POST.call(keys, message.model_dump_json(), milliseconds(self.lease))

    async def send_questions(self) -> None:
        await self._questions.send_round()

    async def send_writes(self) -> None:
        await self._writes.send_round()
        if self._is_failing:
            self._is_failing = False
            logger.warning("Redis works again.")
        await asyncio.sleep(_WRITE_INTERVAL)

    async def repeat(self, step: Callable[[], Awaitable[None]]) -> None:
        task = asyncio.current_task()
        # redis-py can swallow a cancellation that meets an answer.
        while task and not task.cancelling():
            try:
                await step()
            except Exception as error:
                if not self._is_failing:
                    logger.warning("Redis failed: %s", error, exc_info=not isinstance(error, RedisError))
                self._is_failing = True
                await asyncio.sleep(_RETRY_INTERVAL)

    async def aclose(self) -> None:
        for client in (self.listener, self._questions.client, self._writes.client):
            await client.aclose()

    def _connect(self, url: str) -> Redis:
        settings: dict[str, Any] = {
            **parse_url(url),
            "socket_timeout": self.timeout,
            "socket_connect_timeout": self.timeout,
            # Once, for a connection that was closed while idle.
            "retry": Retry(NoBackoff(), 1, (RedisConnectionError,)),
            # Whatever the URL says, as these shape the replies.
            "protocol": 2,
            "decode_responses": False,
        }
        return Redis.from_pool(ConnectionPool(**settings))
