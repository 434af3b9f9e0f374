"""Commands sent in rounds: one round trip carries all that has gathered, however busy the worker is."""

import asyncio
from typing import Any

from redis.asyncio import Redis
from redis.exceptions import RedisError

from agui_langgraph.log.redis.scripts import SOURCES, Command

# After an outage, a round with every backlog in it would time out.
_ROUND_BYTES = 4 * 1024 * 1024


class Job:
    """One that fails is not sent again: whoever must get through schedules itself anew."""

    def command(self) -> Command:
        """Asked for at the last moment, so that one command says all there is to say."""
        raise NotImplementedError

    def answered(self, reply: Any) -> None:
        pass

    def failed(self, error: BaseException) -> None:
        pass


class Fixed(Job):
    def __init__(self, command: Command) -> None:
        self._command = command

    def command(self) -> Command:
        return self._command


class Query(Fixed):
    def __init__(self, command: Command) -> None:
        super().__init__(command)
        self.answer: asyncio.Future[Any] = asyncio.get_running_loop().create_future()

    def answered(self, reply: Any) -> None:
        if not self.answer.done():
            self.answer.set_result(reply)

    def failed(self, error: BaseException) -> None:
        if not self.answer.done():
            self.answer.set_exception(RedisError(error))


class Outbox:
    def __init__(self, client: Redis) -> None:
        self.client = client
        self._jobs: dict[Job, None] = {}
        self._has_jobs = asyncio.Event()

    def schedule(self, job: Job) -> None:
        self._jobs[job] = None
        self._has_jobs.set()

    async def send_round(self) -> None:
        await self._has_jobs.wait()
        commands = self._take()
        pipeline = self.client.pipeline(transaction=False)
        # Every time, as Redis forgets its scripts when it restarts.
        scripts = {SOURCES[command[1]] for command in commands.values() if command[0] == "EVALSHA"}
        for command in (*(("SCRIPT", "LOAD", source) for source in scripts), *commands.values()):
            pipeline.execute_command(*command)
        try:
            replies = await pipeline.execute(raise_on_error=False)
        except BaseException as error:
            for job in commands:
                job.failed(error)
            raise
        for job, reply in zip(commands, replies[len(scripts) :], strict=True):
            job.failed(reply) if isinstance(reply, RedisError) else job.answered(reply)
        if refusal := next((reply for reply in replies if isinstance(reply, RedisError)), None):
            raise refusal

    def _take(self) -> dict[Job, Command]:
        commands, size = {}, 0
        for job in list(self._jobs):
            commands[job] = job.command()
            del self._jobs[job]
            size += sum(len(part) for part in commands[job] if isinstance(part, bytes))
            if size > _ROUND_BYTES:
                break
        if not self._jobs:
            self._has_jobs.clear()
        return commands
