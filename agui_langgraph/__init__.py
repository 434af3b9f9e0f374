"""Any LangGraph graph behind a streaming UI, in one call."""

from typing import TYPE_CHECKING

from agui_langgraph.adapter import GraphAdapter, create_app
from agui_langgraph.dialects import Dialect
from agui_langgraph.http.playground import Playground
from agui_langgraph.log.reader import ReaderDroppedError
from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.limits import Limits
from agui_langgraph.runs.metrics import RunMetrics
from agui_langgraph.served.caller import Caller

if TYPE_CHECKING:
    from agui_langgraph.log.redis.store import RedisStore as RedisStore

# RedisStore is left out, or `import *` would need the extra.
__all__ = [
    "Caller",
    "Dialect",
    "GraphAdapter",
    "Limits",
    "Playground",
    "ReaderDroppedError",
    "RequestError",
    "RunMetrics",
    "create_app",
]


def __getattr__(name: str) -> "type[RedisStore]":
    if name != "RedisStore":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        from agui_langgraph.log.redis.store import RedisStore
    except ModuleNotFoundError as error:
        raise ImportError("RedisStore needs redis-py: install the redis extra.") from error
    return RedisStore
