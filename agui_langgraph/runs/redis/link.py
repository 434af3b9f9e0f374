"""One worker's connections to Redis, of which there are never more than six."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol
from uuid import uuid4

from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ConnectionError as RedisConnectionError
from redis.exceptions import RedisError

from agui_langgraph.errors import RequestError, logger
from agui_langgraph.runs.redis import scripts
from agui_langgraph.runs.redis.records import Keys, Message, milliseconds

# Writes gather for this long after each round.
_ROUND_INTERVAL = 0.01
# After an outage, a round with every backlog in it would time out.
_ROUND_BYTES = 4 * 1024 * 1024
_RETRY_INTERVAL = 0.2


class Call(NamedTuple):
    script: str
    keys: list[str]
    arguments: list[bytes | str | int]


class Job(Protocol):
    """Something to write. One that fails is dropped: whoever must get through schedules itself again."""

    def call(self) -> Call:
        """Asked for at the last moment, so that one call carries all that has gathered."""

    def answered(self, reply: Any) -> None: ...


class Link:
    def __init__(self, url: str, keys: Keys, lease: float) -> None:
        self.keys = keys
        self.lease = lease
        # How often leases are renewed and checked.
        self.tick = lease / 10
        self.timeout = lease / 5
        self.worker_id = uuid4().hex
        # Apart, so that a crowd of requests cannot keep a lease from being renewed.
        self.requests = self._connect(url, 4)
        self.listener = self._connect(url, 1)
        self._writer = self._connect(url, 1)
        self._scripts = {
            source: self.requests.register_script(source)
            for source in (scripts.CLAIM, scripts.WRITE, scripts.POST)
        }
        self._jobs: dict[Job, None] = {}
        self._has_jobs = asyncio.Event()
        self._is_failing = False

    def post(self, worker_id: str, message: Message) -> Call:
        keys = [self.keys.inbox(worker_id), self.keys.state(message.log_id)]
        return Call(scripts.POST, keys, [message.model_dump_json(), milliseconds(self.lease)])

    async def ask(self, call: Call) -> Any:
        with self.for_request():
            return await self._scripts[call.script](call.keys, call.arguments)

    @contextmanager
    def for_request(self) -> Iterator[None]:
        try:
            yield
        except RedisError as error:
            self._failed(error)
            raise RequestError(503, "store_unavailable", "The store of runs cannot be reached.") from error

    def schedule(self, job: Job) -> None:
        self._jobs[job] = None
        self._has_jobs.set()

    async def repeat(self, step: Callable[[], Awaitable[None]]) -> None:
        task = asyncio.current_task()
        # redis-py can swallow a cancellation that meets an answer.
        while task and not task.cancelling():
            try:
                await step()
            except Exception as error:
                self._failed(error)
                await asyncio.sleep(_RETRY_INTERVAL)

    async def write(self) -> None:
        await self._has_jobs.wait()
        await self._write_round()
        await asyncio.sleep(_ROUND_INTERVAL)

    async def aclose(self) -> None:
        for client in (self.requests, self.listener, self._writer):
            await client.aclose()

    def _failed(self, error: Exception) -> None:
        if not self._is_failing:
            logger.warning("Redis failed: %s", error, exc_info=not isinstance(error, RedisError))
        self._is_failing = True

    async def _write_round(self) -> None:
        jobs, size = [], 0
        async with self._writer.pipeline(transaction=False) as pipeline:
            for job in list(self._jobs):
                call = job.call()
                del self._jobs[job]
                jobs.append(job)
                await self._scripts[call.script](call.keys, call.arguments, pipeline)  # only queues it
                size += sum(len(argument) for argument in call.arguments if isinstance(argument, bytes))
                if size > _ROUND_BYTES:
                    break
            if not self._jobs:
                self._has_jobs.clear()
            replies = await pipeline.execute(raise_on_error=False)
        for job, reply in zip(jobs, replies, strict=True):
            if not isinstance(reply, RedisError):
                job.answered(reply)
        if refusal := next((reply for reply in replies if isinstance(reply, RedisError)), None):
            raise refusal
        if self._is_failing:
            self._is_failing = False
            logger.warning("Redis works again.")

    def _connect(self, url: str, connections: int) -> Redis:
        settings: dict[str, Any] = {
            **parse_url(url),
            "max_connections": connections,
            "timeout": self.lease / 2,  # to wait for one
            "socket_timeout": self.timeout,
            "socket_connect_timeout": self.timeout,
            # Once, for a pooled connection that was closed while idle.
            "retry": Retry(NoBackoff(), 1, (RedisConnectionError,)),
            # Whatever the URL says, as these shape the replies.
            "protocol": 2,
            "decode_responses": False,
        }
        return Redis.from_pool(BlockingConnectionPool(**settings))
