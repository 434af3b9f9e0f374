"""Where runs are found: by thread while active, and by id for a while after."""

from functools import partial
from typing import Protocol

from agui_langgraph.log.feeds import Feed, Feeds
from agui_langgraph.log.local import LocalLogs
from agui_langgraph.log.run_log import RunLog
from agui_langgraph.protocol.limits import Limits


class ThreadBusyError(Exception):
    def __init__(self, *, stopping: bool) -> None:
        # Whether the run in the way has been asked to stop.
        self.stopping = stopping


class Store(Protocol):
    """Decides which run has each thread, and finds runs' logs.

    A store that cannot be reached raises `RequestError`, except from `release`.
    """

    def open(self, limits: Limits) -> None:
        """Called once, by the runner that the store is given to."""

    async def claim(self, log: RunLog, *, most_waiting: float = 0) -> RunLog:
        """Ask for the thread and return `log`, or return the run that the same request began.

        If the thread is busy the run waits in line, unless `most_waiting` others do: that raises
        `ThreadBusyError`. `log.control.has_thread` says when its turn has come.
        """

    def announce(self, log: RunLog) -> None:
        """Tell the thread's followers that this run has begun."""

    async def release(self, log: RunLog, *, keep: bool) -> None:
        """Free the thread, or leave the line. The terminal event follows at once.

        `keep` is false if the request was refused.
        """

    async def find(self, thread_key: str, run_id: str) -> RunLog | None: ...

    async def active(self, thread_key: str) -> RunLog | None:
        """The run that has the thread."""

    async def cancel(self, thread_key: str, run_id: str) -> bool:
        """Ask a run to stop, and say whether it was still going or waiting."""

    async def cancel_ahead(self, log: RunLog) -> None:
        """Ask every run that is ahead of this one on its thread to stop."""

    async def follow(self, thread_key: str) -> Feed:
        """The thread's run in progress, then each that starts, until the feed is ended."""

    async def purge(self, thread_key: str) -> None:
        """Remove the thread's finished logs, and end its feeds."""

    def end_feeds(self) -> None: ...

    def relay(self, is_allowed: bool) -> None:
        """Allow or end this worker's streams of other workers' runs. They end when it is about to exit."""

    async def aclose(self) -> None: ...


class MemoryStore:
    """For one worker. A thread's live logs are its line, and the first of them has the thread."""

    def __init__(self) -> None:
        self._logs = LocalLogs(Limits())
        self._feeds: Feeds[Feed] = Feeds()

    def open(self, limits: Limits) -> None:
        self._logs = LocalLogs(limits)

    async def claim(self, log: RunLog, *, most_waiting: float = 0) -> RunLog:
        if earlier := self._logs.repeated(log.info):
            return earlier
        ahead = self._logs.live(log.info.thread_key)
        if len(ahead) > most_waiting:
            raise ThreadBusyError(stopping=ahead[0].control.stop_reason is not None)
        self._logs.add(log)
        if not ahead:
            log.control.give_thread()
        return log

    def announce(self, log: RunLog) -> None:
        for feed in self._feeds.of(log.info.thread_key):
            feed.add(partial(_loaded, log))

    async def release(self, log: RunLog, *, keep: bool) -> None:
        self._logs.finish(log, keep=keep)
        if line := self._logs.live(log.info.thread_key):
            line[0].control.give_thread()

    async def find(self, thread_key: str, run_id: str) -> RunLog | None:
        return self._logs.running(thread_key, run_id) or self._logs.finished(thread_key, run_id)

    async def active(self, thread_key: str) -> RunLog | None:
        log = self._logs.holder(thread_key)
        return log if log and not log.info.is_hold else None

    async def cancel(self, thread_key: str, run_id: str) -> bool:
        if log := self._logs.running(thread_key, run_id):
            log.control.stop("cancelled")
        return log is not None

    async def cancel_ahead(self, log: RunLog) -> None:
        line = self._logs.live(log.info.thread_key)
        for other in line[: line.index(log)]:
            other.control.stop("cancelled")

    async def follow(self, thread_key: str) -> Feed:
        feed = Feed(thread_key)
        self._feeds.add(feed)
        if (log := self._logs.holder(thread_key)) and log.has_begun:
            feed.add(partial(_loaded, log))
        return feed

    async def purge(self, thread_key: str) -> None:
        self._logs.forget_thread(thread_key)
        for feed in self._feeds.of(thread_key):
            feed.end()

    def end_feeds(self) -> None:
        self._feeds.end_all()

    def relay(self, is_allowed: bool) -> None:
        """There are no other workers."""

    async def aclose(self) -> None:
        self.end_feeds()
        self._logs.forget_all()


async def _loaded(log: RunLog) -> RunLog:
    return log
