"""Feeds across workers. Every worker reads one stream of notices, so an idle follower costs Redis nothing."""

from collections.abc import Awaitable, Callable
from functools import partial

from agui_langgraph.log.feeds import Feed
from agui_langgraph.log.redis.records import Header, position
from agui_langgraph.log.run_log import RunLog


class NoticeFeed(Feed):
    def __init__(self, thread_key: str, since: bytes, load: Callable[[Header], Awaitable[RunLog]]) -> None:
        """`since` is the newest notice when the follower came. It and all before it are ignored."""
        super().__init__(thread_key)
        self._since = position(since)
        self._load = load
        self.newest: Header | None = None

    def is_news(self, notice_id: bytes) -> bool:
        return position(notice_id) > self._since

    def offer(self, header: Header) -> None:
        # A run may be found on the thread just as it is announced, or be announced again after an outage.
        if header != self.newest:
            self.newest = header
            self.add(partial(self._load, header))
