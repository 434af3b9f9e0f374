"""Where Redis is, and the connections that follow it there when it moves."""

import math
import time
from typing import Any

from redis.asyncio import ConnectionPool, Redis
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ConnectionError as RedisConnectionError
from redis.exceptions import MovedError, ReadOnlyError
from redis.exceptions import TimeoutError as RedisTimeoutError

# What a client's pool adds to its settings for its own use.
_POOL_STATE = ("maint_", "orig_", "himport_")


def settings_of(source: str | Redis) -> dict[str, Any]:
    """How to connect as this URL or client does: address, TLS, credentials, Sentinel."""
    if isinstance(source, str):
        return dict(parse_url(source))
    if not isinstance(source, Redis):
        raise TypeError(
            f"RedisStore takes a URL or a redis.asyncio.Redis, not {type(source).__module__}."
            f"{type(source).__name__}. For a cluster, give the URL or a Redis client of any one node."
        )
    pool = source.connection_pool
    given = {key: value for key, value in pool.connection_kwargs.items() if not key.startswith(_POOL_STATE)}
    return {**given, "connection_class": pool.connection_class}


class Server:
    def __init__(self, settings: dict[str, Any], timeout: float) -> None:
        # A key that never exists. Once this is set, connections delete it to check that they can still write.
        self.spare_key: str | None = None
        self.check_interval = timeout / 2
        self._given = {
            **settings,
            "socket_timeout": timeout,
            "socket_connect_timeout": timeout,
            # Retry once, in case the connection was closed while it was idle.
            "retry": Retry(NoBackoff(), 1, (RedisConnectionError,)),
            # These override the user's settings, since our code depends on the shape of the replies.
            "protocol": 2,
            "legacy_responses": True,
            "decode_responses": False,
        }
        # Replaced by a new dict whenever all connections must be made again.
        self.settings = self._given

    def has_moved(self, error: BaseException) -> bool:
        """Whether the error says that the keys are elsewhere. If so, the next connections go there."""
        if isinstance(error, MovedError):  # another node of the cluster has them
            self.settings = {**self._given, "host": error.host, "port": error.port}
        elif isinstance(error, ReadOnlyError) or str(error).startswith("UNBLOCKED"):
            # It has become a replica. After such a failover, the name leads to the new primary.
            self.settings = dict(self._given)
        elif isinstance(error, RedisConnectionError | RedisTimeoutError) and self.settings != self._given:
            self.settings = dict(self._given)  # the node that we were sent to is gone: ask the first again
        else:
            return False
        return True


class Connection:
    """Used by one task, for one command or pipeline at a time."""

    def __init__(self, server: Server, *, only_writes: bool = False) -> None:
        self.server = server
        self._checked_at = math.inf if only_writes else time.monotonic()
        self._settings = server.settings
        self._client = Redis.from_pool(ConnectionPool(**self._settings))

    async def client(self) -> Redis:
        server, now = self.server, time.monotonic()
        await self._reconnect_if_moved()
        # The old primary goes on answering reads after a failover. Only a write shows that it is stale.
        if server.spare_key and now - self._checked_at >= server.check_interval:
            self._checked_at = now
            try:
                await self._client.delete(server.spare_key)
            except (MovedError, ReadOnlyError) as error:
                server.has_moved(error)
                await self._reconnect_if_moved()
        return self._client

    async def _reconnect_if_moved(self) -> None:
        if self._settings is not self.server.settings:
            await self._client.aclose()
            self._settings = self.server.settings
            self._client = Redis.from_pool(ConnectionPool(**self._settings))

    async def aclose(self) -> None:
        await self._client.aclose()
