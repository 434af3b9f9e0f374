"""Commands sent in rounds: one pipeline carries all that has gathered, however busy the worker is."""

import asyncio
from collections.abc import Iterable
from typing import Any

from redis.commands.core import AsyncScript
from redis.exceptions import ClusterCrossSlotError, NoScriptError, RedisError

from agui_langgraph.log.redis.scripts import Command, ScriptCall
from agui_langgraph.log.redis.server import Connection

# The size at which a round is cut off. After an outage, one with every run's backlog in it would time out.
_ROUND_BYTES = 4 * 1024 * 1024


class Job:
    """Something to send to Redis. The outbox does not retry a failed job: it must be scheduled again."""

    def command(self) -> Command:
        """Called just before sending, so that one command covers all that happened since scheduling."""
        raise NotImplementedError

    def answered(self, reply: Any) -> None:
        pass

    def failed(self, error: BaseException) -> None:
        pass


class FixedCommand(Job):
    def __init__(self, command: Command) -> None:
        self._command = command

    def command(self) -> Command:
        return self._command


class Query(FixedCommand):
    def __init__(self, command: Command) -> None:
        super().__init__(command)
        self.answer: asyncio.Future[Any] = asyncio.get_running_loop().create_future()

    def answered(self, reply: Any) -> None:
        if not self.answer.done():
            self.answer.set_result(reply)

    def failed(self, error: BaseException) -> None:
        if not self.answer.done():
            self.answer.set_exception(error if isinstance(error, RedisError) else RedisError(error))


class Outbox:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._scripts: dict[str, AsyncScript] = {}
        self._jobs: dict[Job, None] = {}
        self._has_jobs = asyncio.Event()

    def schedule(self, job: Job) -> None:
        self._jobs[job] = None
        self._has_jobs.set()

    async def send_round(self) -> None:
        await self._has_jobs.wait()
        commands = self._take()
        try:
            replies = await self._send(commands.values(), load_scripts=False)
            # Twice, as loading the scripts may only show that the server is no longer the primary.
            for _ in range(2):
                if any(map(self._is_mended_by_resending, _errors(replies))):
                    replies = await self._send(commands.values(), load_scripts=True)
        except BaseException as error:
            for job in commands:
                job.failed(error)
            raise
        for job, reply in zip(commands, replies, strict=True):
            if isinstance(reply, RedisError):
                job.failed(reply)
            else:
                job.answered(reply)
        for refusal in _errors(replies):
            if not isinstance(refusal, ClusterCrossSlotError):  # which is how `Link.prepare` knows a cluster
                raise refusal

    def _is_mended_by_resending(self, error: RedisError) -> bool:
        # Redis forgets its scripts when it restarts.
        return isinstance(error, NoScriptError) or self.connection.server.has_moved(error)

    async def _send(self, commands: Iterable[Command], *, load_scripts: bool) -> list[Any]:
        client = await self.connection.client()
        pipeline = client.pipeline(transaction=False)
        for command in commands:
            if not isinstance(command, ScriptCall):
                pipeline.execute_command(*command)
                continue
            if (script := self._scripts.get(command.source)) is None:
                script = self._scripts[command.source] = client.register_script(command.source)
            if load_scripts:  # the pipeline then asks Redis for them first, which takes a round trip
                await script(command.keys, command.arguments, pipeline)
            else:
                pipeline.evalsha(script.sha, len(command.keys), *command.keys, *command.arguments)
        return await pipeline.execute(raise_on_error=False)

    def _take(self) -> dict[Job, Command]:
        commands, size = {}, 0
        for job in list(self._jobs):
            command = commands[job] = job.command()
            del self._jobs[job]
            if isinstance(command, ScriptCall):
                size += sum(len(part) for part in command.arguments if isinstance(part, bytes))
            if size > _ROUND_BYTES:
                break
        if not self._jobs:
            self._has_jobs.clear()
        return commands


def _errors(replies: list[Any]) -> list[RedisError]:
    return [reply for reply in replies if isinstance(reply, RedisError)]
