"""The one place that touches the callback handler behind `astream_events`.

Left alone, that handler spends a task and a system call on each token, and a whole event loop on each of a
sync model's. The events stay the same here. If LangChain changes the names used, runs only get slower.
"""

import asyncio
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import suppress
from typing import Any
from uuid import UUID

from langchain_core.callbacks import AsyncCallbackManager, BaseCallbackHandler, dispatch_custom_event
from langchain_core.runnables.config import var_child_runnable_config

from agui_langgraph.protocol.jsonable import Json


class Tap(AsyncCallbackManager):
    """The run's callbacks. `astream_events` adds its handler to a copy of them."""

    def add_handler(self, handler: BaseCallbackHandler, inherit: bool = True) -> None:
        if _is_event_streamer(handler) and not handler.run_inline:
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
    """Takes the place of the handler's queue, and builds the events of all tokens but a call's first."""

    def __init__(self, handler: Any) -> None:
        self._loop = asyncio.get_running_loop()
        self._thread = threading.get_ident()
        # None is the end.
        self._events: deque[Json | None] = deque()
        self._waiter: asyncio.Future[None] | None = None
        # By model call, its first token's event. The others differ only in their chunk.
        self._first_tokens: dict[int, Json] = {}
        self._build_token = _without_loop(handler.on_llm_new_token)
        handler.run_inline = True
        handler.on_llm_new_token = self._on_token
        handler.on_custom_event = _without_loop(handler.on_custom_event)
        handler.send_stream = handler.receive_stream = self

    def send_nowait(self, event: Json) -> None:
        if event["event"] == "on_chat_model_stream":
            self._first_tokens[UUID(event["run_id"]).int] = event
        self._put(event)

    async def aclose(self) -> None:
        self._put(None)

    async def __aiter__(self) -> AsyncIterator[Json]:
        while True:
            if not self._events:
                self._waiter = waiter = self._loop.create_future()
                # A thread may have put one just before there was a waiter.
                if not self._events:
                    await waiter
            elif event := self._events.popleft():
                yield event
            else:
                return

    def _on_token(self, token: Any, *, run_id: UUID, chunk: Any = None, **kwargs: Any) -> None:
        if chunk is not None and (first := self._first_tokens.get(run_id.int)):
            self._put({**first, "data": {"chunk": chunk.message}})
        else:
            self._build_token(token, run_id=run_id, chunk=chunk, **kwargs)

    def _put(self, event: Json | None) -> None:
        self._events.append(event)
        if (waiter := self._waiter) and not waiter.done():
            if threading.get_ident() == self._thread:
                waiter.set_result(None)
            else:
                self._loop.call_soon_threadsafe(lambda: None if waiter.done() else waiter.set_result(None))


def _is_event_streamer(handler: BaseCallbackHandler) -> bool:
    has_queue = hasattr(handler, "send_stream") and hasattr(handler, "receive_stream")
    return has_queue and type(handler).__name__ == "_AstreamEventsCallbackHandler"


def _without_loop(method: Callable[..., Coroutine[Any, Any, None]]) -> Callable[..., None]:
    """The handler's methods are async, but never await."""

    def call(*args: Any, **kwargs: Any) -> None:
        with suppress(StopIteration):
            method(*args, **kwargs).send(None)

    return call
