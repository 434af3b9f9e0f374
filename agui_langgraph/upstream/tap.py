"""The one place that touches the callback handler behind `astream_events`.

Left alone, that handler spends a task and a system call on each token, and a whole event loop on each of a
sync model's. The short cut here gives the same events without either.

The handler is private, so any release may change it. The short cut is taken only if the handler passes the
checks in `_takes_shortcut`. If it does not, it is left alone, and runs only get slower.
"""

import asyncio
import dis
import inspect
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import suppress
from functools import cache
from typing import Any
from uuid import UUID, uuid4

from langchain_core.callbacks import AsyncCallbackManager, BaseCallbackHandler, dispatch_custom_event
from langchain_core.runnables import ensure_config

from agui_langgraph.protocol.jsonable import Json


class Tap(AsyncCallbackManager):
    """The run's callbacks. `astream_events` adds its handler to a copy of them."""

    def add_handler(self, handler: BaseCallbackHandler, inherit: bool = True) -> None:
        if _takes_shortcut(handler):
            _Shortcut(handler)
        super().add_handler(handler, inherit)


def post(name: str, value: Any) -> None:
    """`dispatch_custom_event`, without the cost of setting up callbacks."""
    config = ensure_config()
    callbacks: Any = config.get("callbacks")
    run_id = getattr(callbacks, "parent_run_id", None)
    if run_id is None:  # outside any node or tool
        return
    for handler in callbacks.handlers:
        if isinstance(getattr(handler, "send_stream", None), _Shortcut):
            metadata = callbacks.metadata | config.get("metadata", {})
            handler.on_custom_event(name, value, run_id=run_id, tags=callbacks.tags, metadata=metadata)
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

    async def send(self, event: Json) -> None:
        self.send_nowait(event)

    def close(self) -> None:
        self._put(None)

    async def aclose(self) -> None:
        self.close()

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


def _takes_shortcut(handler: Any) -> bool:
    """Whether this is the handler of `astream_events`, and is still as the short cut assumes."""
    is_the_one = type(handler).__name__ == "_AstreamEventsCallbackHandler"
    return is_the_one and not handler.run_inline and _is_as_assumed(handler.__class__)


@cache
def _is_as_assumed(handler_class: Any) -> bool:
    try:
        spare = handler_class()
        return (
            all(map(_never_awaits, (handler_class.on_llm_new_token, handler_class.on_custom_event)))
            and _has_no_other_methods(type(spare.send_stream))
            and _has_no_other_methods(type(spare.receive_stream))
            and _passes_an_event(spare)
        )
    except Exception:  # a name or a signature has changed
        return False


def _never_awaits(function: Any) -> bool:
    """Read from the bytecode, since a trial would miss an `await` that only some calls reach."""
    return inspect.iscoroutinefunction(function) and all(
        instruction.opname != "YIELD_VALUE" for instruction in dis.get_instructions(function)
    )


def _has_no_other_methods(stream_class: type) -> bool:
    """Whether `_Shortcut` has each public method of this end of the queue, and as async or sync alike."""
    return all(
        inspect.iscoroutinefunction(method) == inspect.iscoroutinefunction(getattr(_Shortcut, name))
        for name, method in vars(stream_class).items()
        if not name.startswith("_")
    )


def _passes_an_event(spare: Any) -> bool:
    """Try the short cut on a spare handler: send it one event, and see that the event comes out."""
    _Shortcut(spare)
    spare.on_custom_event("trial", None, run_id=uuid4())
    spare.send_stream.close()
    names = []

    async def read() -> None:
        names.extend([event["name"] async for event in spare])

    _without_loop(read)()
    return names == ["trial"]


def _without_loop(method: Callable[..., Coroutine[Any, Any, None]]) -> Callable[..., None]:
    """Make a plain function of an async one that never awaits, so that calling it needs no event loop."""

    def call(*args: Any, **kwargs: Any) -> None:
        with suppress(StopIteration):
            method(*args, **kwargs).send(None)

    return call
