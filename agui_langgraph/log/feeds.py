"""How a follower of a thread hears of each run that starts on it."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Generic, TypeVar

from agui_langgraph.log.run_log import RunLog

# Gives the log of a run that was announced. For another worker's run, that takes a request to Redis.
LoadLog = Callable[[], Awaitable[RunLog]]

# A follower with more runs than this still to read is cut off, so that it cannot keep their logs in memory.
_MOST_UNREAD = 32


class Feed:
    """One follower's unread runs, oldest first."""

    def __init__(self, thread_key: str) -> None:
        self.thread_key = thread_key
        self.ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._unread: deque[LoadLog] = deque()
        self._changed = asyncio.Event()

    def add(self, load: LoadLog) -> None:
        if len(self._unread) >= _MOST_UNREAD:
            self.end()
        elif not self.ended.done():
            self._unread.append(load)
            self._changed.set()

    def end(self) -> None:
        self._unread.clear()
        self._changed.set()
        if not self.ended.done():
            self.ended.set_result(None)

    async def next_run(self, patience: float) -> RunLog | None:
        """None if no run starts in that many seconds, or if the feed ends."""
        if not self._unread and not self.ended.done():
            self._changed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(patience):
                    await self._changed.wait()
        return await self._unread.popleft()() if self._unread else None


F = TypeVar("F", bound=Feed)


class Feeds(Generic[F]):
    """A worker's feeds that have not ended."""

    def __init__(self) -> None:
        self._by_thread: dict[str, set[F]] = {}

    def add(self, feed: F) -> None:
        self._by_thread.setdefault(feed.thread_key, set()).add(feed)
        feed.ended.add_done_callback(lambda _: self._remove(feed))

    def of(self, thread_key: str) -> list[F]:
        return list(self._by_thread.get(thread_key, ()))

    def end_all(self) -> None:
        for feeds in self._by_thread.values():
            for feed in feeds:
                feed.end()

    def _remove(self, feed: F) -> None:
        self._by_thread[feed.thread_key].remove(feed)
        if not self._by_thread[feed.thread_key]:
            del self._by_thread[feed.thread_key]
