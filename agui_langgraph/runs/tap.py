"""The one place that touches the callback handler behind `astream_events`.

Left alone, that handler costs a task for each token, or a whole event loop for a sync model's. It never
awaits, so it can simply be called. If LangChain changes it beyond recognition, all still works, more slowly.
"""

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from langchain_core.callbacks import AsyncCallbackManager, BaseCallbackHandler, dispatch_custom_event
from langchain_core.runnables import ensure_config


class Tap(AsyncCallbackManager):
    """The run's callbacks. `astream_events` adds its handler to a copy of them."""

    def add_handler(self, handler: BaseCallbackHandler, inherit: bool = True) -> None:
        if _is_event_streamer(handler):
            handler.run_inline = True
            if stream := getattr(handler, "send_stream", None):
                stream._reader_loop = _Courier()
            for name in ("on_llm_new_token", "on_custom_event"):
                setattr(handler, name, _without_loop(getattr(handler, name)))
        super().add_handler(handler, inherit)


class _Courier:
    """Stands in for the event loop in the handler's queue, to spare each event a system call."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._thread = threading.get_ident()
        self._from_threads: deque[object] = deque()
        self.is_closed = self._loop.is_closed

    def call_soon_threadsafe(self, put: Callable[[object], None], event: object) -> None:
        # An event must not pass one that is still on its way from a thread.
        if threading.get_ident() == self._thread and not self._from_threads:
            put(event)
        else:
            self._from_threads.append(event)
            self._loop.call_soon_threadsafe(lambda: put(self._from_threads.popleft()))


def post(name: str, value: Any) -> None:
    """`dispatch_custom_event`, without the cost of setting up callbacks."""
    callbacks = ensure_config().get("callbacks")
    run_id = getattr(callbacks, "parent_run_id", None)
    if run_id is None:  # outside any node or tool
        return
    for handler in getattr(callbacks, "handlers", ()):
        if _is_event_streamer(handler) and handler.run_inline:
            handler.on_custom_event(name, value, run_id=run_id)
            return
    dispatch_custom_event(name, value)


def _is_event_streamer(handler: BaseCallbackHandler) -> bool:
    return type(handler).__name__ == "_AstreamEventsCallbackHandler"


def _without_loop(method: Callable[..., Coroutine[Any, Any, None]]) -> Callable[..., None]:
    def call(*args: Any, **kwargs: Any) -> None:
        with suppress(StopIteration):
            method(*args, **kwargs).send(None)

    return call
