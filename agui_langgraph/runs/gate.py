"""Pauses and stops a graph from inside it.

`astream_events` cannot do either. It puts events in an unbounded queue, so a slow reader never slows the
graph, and cancelling it does not reach a node that runs in a thread. Callbacks run inside the node or model,
so one that waits pauses it, and one that raises stops it.
"""

import asyncio
import sys
import threading
import time
from typing import Any

from langchain_core.exceptions import ExpectedCancellation

from agui_langgraph.log.control import Control

# How long a model that never awaits may keep the event loop from everything else.
_SLICE = 0.002
# Turns of the loop that take a token from the model to the socket.
_TURNS_TO_SOCKET = 3
# After a stop, how many tokens async models may still send, and for how many seconds. This gives the task's
# cancellation time to reach a model while it waits for its provider, which closes the connection. An error
# raised from a callback may leave it open.
_SPARE_TOKENS = 64
_SPARE_TIME = 1


class Gate:
    """The graph's callbacks pass through it, on the event loop or in other threads."""

    def __init__(self, control: Control) -> None:
        # When the oldest event that the run has not yet taken was sent. The run resets it.
        self.waiting_since = 0.0
        self.is_stopped = False
        # Whether the graph is past taking its input.
        self.has_begun = False
        self._control = control
        self._loop_thread = threading.get_ident()
        self._may_pause = True
        self._spare_tokens = 0
        self._spare_until = 0.0

    def stop_pausing(self, *, cancel: bool) -> None:
        """Never pause the graph again. With `cancel`, any code that reaches the gate is cancelled."""
        self._may_pause = False
        self.is_stopped |= cancel

    def expect_cancellation(self) -> None:
        """The graph's task was just cancelled, which takes a few turns of the loop to reach its models."""
        self._spare_tokens, self._spare_until = _SPARE_TOKENS, time.monotonic() + _SPARE_TIME

    def cancel_at_next_token(self) -> None:
        self._spare_tokens = 0

    def cancellation(self) -> ExpectedCancellation | None:
        """What to cancel with, so that traces show a stop as a cancellation and a time-out as an error."""
        reason = self._control.stop_reason
        return ExpectedCancellation(reason) if reason in ("cancelled", "shutdown") else None

    def is_on_loop(self) -> bool:
        return threading.get_ident() == self._loop_thread

    def pass_through(self, *args: Any, **kwargs: Any) -> None:
        """Block a worker thread while the run is paused. In any thread, raise if the run is stopped."""
        # Blocking the loop's own thread would block the reader that must release it.
        if self._control.is_paused and self._may_pause and not self.is_on_loop():
            self._control.wait_in_thread()
        # Code that is handling its cancellation may clean up. Code that swallowed it may not go on.
        if self.is_stopped and not isinstance(sys.exception(), asyncio.CancelledError):
            is_async_token = "chunk" in kwargs and self.is_on_loop()
            if is_async_token and self._spare_tokens and time.monotonic() < self._spare_until:
                self._spare_tokens -= 1
                return
            # Not an Exception, so that retries and fallbacks do not catch it.
            raise asyncio.CancelledError(self.cancellation())
        self.has_begun = True
        if not self.waiting_since:
            self.waiting_since = time.monotonic()
        elif self._may_pause and not self.is_on_loop() and self.waiting_since < time.monotonic() - _SLICE:
            # The event loop is behind, and cannot pause a thread for events that it has not seen yet.
            # Sleep briefly rather than wait for it: the loop may itself be waiting for this thread.
            time.sleep(_SLICE)

    def must_give_way(self) -> bool:
        """Whether code on the event loop is paused, or has had the loop for too long."""
        is_due = self._control.is_paused or 0 < self.waiting_since < time.monotonic() - _SLICE
        return is_due and self.has_begun and not self.is_stopped and self.is_on_loop()

    async def give_way(self, *args: Any, **kwargs: Any) -> None:
        """Let the event loop send the waiting events, then wait for as long as the run is paused."""
        # If a sync model is called on the loop, LangChain runs this on another thread's loop. Waiting there
        # would never end, since our own loop is blocked by that call.
        if self.is_on_loop():
            for _ in range(_TURNS_TO_SOCKET):
                if self.is_stopped:
                    return
                await asyncio.sleep(0)
            await self._control.wait_on_loop()
