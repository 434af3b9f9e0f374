"""Closes the connection of a cancelled model call whose class has no async client, such as Bedrock's.

LangChain reads such a model through a generator that `BaseChatModel._astream` never closes. The error's
traceback keeps that generator alive, and the provider writing, until the next garbage collection.
"""

import traceback
from asyncio import CancelledError


def close_cancelled_stream(error: BaseException) -> None:
    """Given a model call's error, drop the last reference to its generator, which then closes itself."""
    entry = error.__traceback__ if isinstance(error, CancelledError) else None
    # The frames outside `_astream` are still running, and must be left alone.
    while entry and entry.tb_frame.f_code.co_qualname != "BaseChatModel._astream":
        entry = entry.tb_next
    traceback.clear_frames(entry)
