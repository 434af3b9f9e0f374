"""The one place that touches the callback handler behind `astream_events`.

Left alone, that handler spends a task and a system call on each token, and a whole event loop on each of a
sync model's. The events stay the same here. If LangChain changes the names used, runs only get slower.
"""

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any
from uuid import UUID

from langchain_core.callbacks import AsyncCallbackManager, BaseCallbackHandler, dispatch_custom_event
from langchain_core.runnables.config import var_child_runnable_config

from agui_langgraph.jsonable import Json

_Put = Callable[[Any], None]


class Tap(AsyncCallbackManager):
    """The run's callbacks. `astream_events` adds its handler to a copy of them."""

    def add_handler(self, handler: BaseCallbackHandler, inherit: bool = True) -> None:
        if _is_event_streamer(handler):
            _Shortcut(handler)
        super().add_handler(handler, inherit)


def post(name: str, value: Any) -> None:
    """`dispatch_custom_event`, without the cost of setting up callbacks."""
    callbacks = (var_child_runnable_config.get() or {}).get("callbacks")
    run_id = getattr(callbacks, "parent_run_id", None)
    if run_id is None:  # outside any node or tool
        return
    for handler in getattr(callbacks, "handlers", ()):
        if _is_event_streamer(handler) and handler.run_inline:
            handler.on_custom_event(name, value, run_id=run_id)
            return
    dispatch_custom_event(name, value)


class _Shortcut:
    def __init__(self, handler: Any) -> None:
        self._loop = asyncio.get_running_loop()
        self._thread = threading.get_ident()
        self._from_threads: deque[Any] = deque()
        # By model call: the queue's put, and the first token's event. The others differ only in their chunk.
        self._first_tokens: dict[int, tuple[_Put, Json]] = {}
        self._build_token = _without_loop(handler.on_llm_new_token)
        self.is_closed = self._loop.is_closed
        handler.run_inline = True
        handler.on_llm_new_token = self._on_token
        handler.on_custom_event = _without_loop(handler.on_custom_event)
        if hasattr(handler, "send_stream"):
            handler.send_stream._reader_loop = self

    def call_soon_threadsafe(self, put: _Put, event: Any) -> None:
        """How the handler hands an event to what it takes for its loop."""
        if isinstance(event, dict) and event["event"] == "on_chat_model_stream":
            self._first_tokens[UUID(event["run_id"]).int] = (put, event)
        self._deliver(put, event)

    def _on_token(self, token: Any, *, run_id: UUID, chunk: Any = None, **kwargs: Any) -> None:
        if chunk is not None and (first := self._first_tokens.get(run_id.int)):
            self._deliver(first[0], {**first[1], "data": {"chunk": chunk.message}})
        else:
            self._build_token(token, run_id=run_id, chunk=chunk, **kwargs)

    def _deliver(self, put: _Put, event: Any) -> None:
        # An event must not pass one that is still on its way from a thread.
        if threading.get_ident() == self._thread and not self._from_threads:
            put(event)
        else:
            self._from_threads.append(event)
            self._loop.call_soon_threadsafe(lambda: put(self._from_threads.popleft()))


def _is_event_streamer(handler: BaseCallbackHandler) -> bool:
    return type(handler).__name__ == "_AstreamEventsCallbackHandler"


def _without_loop(method: Callable[..., Coroutine[Any, Any, None]]) -> Callable[..., None]:
    """The handler's methods are async, but never await."""

    def call(*args: Any, **kwargs: Any) -> None:
        with suppress(StopIteration):
            method(*args, **kwargs).send(None)

    return call
