"""The graph's checkpointer, behind a time limit. Whoever uses it meets an outage as one coded error."""

import asyncio
import copy
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import wraps
from typing import Any, TypeVar

from langgraph.checkpoint.base import BaseCheckpointSaver

from agui_langgraph.protocol.errors import RequestError, logger

T = TypeVar("T")
Saver = TypeVar("Saver", bound=BaseCheckpointSaver[Any])

# The async methods that reach the database, except for `alist`.
# Older releases of LangGraph lack the last two.
_CALLS = (
    "aget_tuple",
    "aput",
    "aput_writes",
    "adelete_thread",
    "aget_delta_channel_history",
    "aget_transcript",
)
_END = object()


class CheckpointerError(RequestError):
    """Says nothing of the cause, which may hold an address or a password. That is in the server's log."""

    def __init__(self) -> None:
        super().__init__(503, "checkpointer_unavailable", "The store of threads cannot be reached.")


def bounded(saver: Saver, seconds: float) -> Saver:
    """A saver like this one, whose async calls raise `CheckpointerError` if they fail or take too long.

    It is a shallow copy that passes those calls on, so it keeps the class, the serializer and the rest.
    """

    def guard(name: str) -> Callable[..., Awaitable[Any]]:
        # LangGraph reads the signature, to see which arguments a saver takes.
        @wraps(getattr(saver, name))
        async def call(*args: Any, **kwargs: Any) -> Any:
            return await _within(seconds, getattr(saver, name)(*args, **kwargs))

        return call

    async def alist(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        checkpoints = saver.alist(*args, **kwargs)
        while (checkpoint := await _within(seconds, anext(checkpoints, _END))) is not _END:
            try:
                yield checkpoint
            except GeneratorExit:
                # Close the saver's generator now, since it may hold the saver's lock.
                if close := getattr(checkpoints, "aclose", None):
                    await _within(seconds, close())
                raise

    guarded = copy.copy(saver)
    vars(guarded).update({name: guard(name) for name in _CALLS if hasattr(saver, name)}, alist=alist)
    return guarded


async def _within(seconds: float, call: Awaitable[T]) -> T:
    # The call gets a task that we can abandon, since a driver may wait for its database even once cancelled.
    task = asyncio.ensure_future(call)
    try:
        await asyncio.wait([task], timeout=seconds)
    finally:
        if is_late := task.cancel():
            task.add_done_callback(lambda _: task.cancelled() or task.exception())
    if is_late:
        logger.error("The checkpointer did not answer within Limits.checkpointer_time.")
        raise CheckpointerError
    try:
        return task.result()
    except (TypeError, NotImplementedError):  # a value that cannot be stored, or a call that it lacks
        raise
    except Exception as error:
        logger.error("The checkpointer failed.", exc_info=error)
        raise CheckpointerError from error
