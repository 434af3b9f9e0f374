"""Reads each run of a thread as it happens, whoever started it."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

from agui_langgraph.log.catch_up import where_to_follow
from agui_langgraph.log.entries import stamped
from agui_langgraph.log.feeds import Feed
from agui_langgraph.log.reader import Reader
from agui_langgraph.log.run_log import RunLog
from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.runs.runner import Runner
from agui_langgraph.served.caller import Caller


class Follower:
    """One client that follows a thread. It only watches: it never starts, pauses or keeps alive a run."""

    def __init__(self, feed: Feed, heartbeat: float) -> None:
        self._feed = feed
        self._heartbeat = heartbeat
        self._reader: Reader | None = None
        # Resolves if the client falls too far behind. The response awaits this, to break out of a stuck send.
        self.dropped: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        feed.ended.add_done_callback(self._wake)

    async def batches(self) -> AsyncGenerator[list[bytes], None]:
        """Events as JSON, until the feed ends. An empty batch says that a heartbeat is due.

        Raises `ReaderDroppedError`, and `RequestError` if the store cannot be reached.
        """
        while not self._feed.ended.done():
            if (log := await self._feed.next_run(self._heartbeat)) is None:
                yield []
                continue
            reader, opening = self._join(log)
            if reader is None:
                continue
            try:
                yield opening
                while not reader.is_done and not self._feed.ended.done():
                    entries = reader.take()
                    # An entry without a number says that this worker lost sight of a run that may go on.
                    # End the stream without it, so that the client reconnects instead of showing a failure.
                    if entries and not entries[-1].seq:
                        return
                    if entries or not reader.is_done:
                        yield [entry.json for entry in entries]
                    await reader.more()
            finally:
                reader.close()
                self._reader = None

    def close(self) -> None:
        self._feed.end()
        if self._reader:
            self._reader.close()

    def _wake(self, _: object) -> None:
        if self._reader:
            self._reader.wake()

    def _drop(self, _: object) -> None:
        if not self.dropped.done():
            self.dropped.set_result(None)

    def _join(self, log: RunLog) -> tuple[Reader | None, list[bytes]]:
        try:
            start = where_to_follow(log)
        except RequestError:  # its beginning is gone, and it is too large for a snapshot
            return None, []
        self._reader = log.read(start.after, patient=True, passive=True)
        self._reader.dropped.add_done_callback(self._drop)
        return self._reader, [stamped(event) for event in start.snapshot]


async def follow(runner: Runner, caller: Caller, thread_id: str) -> AsyncGenerator[bytes, None]:
    """The JSON of each event, until the thread is deleted or the worker drains."""
    follower = Follower(await runner.follow(caller, thread_id), runner.limits.heartbeat)
    try:
        async with aclosing(follower.batches()) as batches:
            async for batch in batches:
                for json in batch:
                    yield json
    finally:
        follower.close()
