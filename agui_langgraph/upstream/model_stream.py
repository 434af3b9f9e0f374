"""Closes the connection of a cancelled model call, which some classes leave to the garbage collector.

Until it is closed the provider goes on writing, and charging. Only the error's traceback leads to it.
"""

import asyncio
import traceback

# The event loop keeps only weak references to tasks.
_closing: set[asyncio.Task[None]] = set()


def close_cancelled_stream(error: BaseException) -> None:
    """Call it with the error of any model call."""
    entry = error.__traceback__ if isinstance(error, asyncio.CancelledError) else None
    while entry:
        frame = entry.tb_frame
        if frame.f_code.co_qualname == "BaseChatModel._astream":
            # A class with no async client, such as Bedrock's, is read through a generator that this frame
            # holds. It closes when nothing refers to it. The frames further out are still running.
            traceback.clear_frames(entry)
            return
        if frame.f_code.co_qualname == "ChatAnthropic._astream":
            # Its stream refers to itself, so it has to be closed by hand.
            if response := getattr(frame.f_locals.get("raw_response"), "http_response", None):
                task = asyncio.create_task(response.aclose())
                _closing.add(task)
                task.add_done_callback(_closing.discard)
            return
        entry = entry.tb_next
