"""Callbacks that run inside the graph, where they can pause it and stop it.

`astream_events` only reports, into a queue without a bound, and cancelling it does not reach a thread.
"""

import asyncio
import sys
import threading
import time
from typing import Any

from langchain_core.callbacks import AsyncCallbackHandler, BaseCallbackHandler
from langgraph.constants import START

# How long a model that never awaits may keep the event loop from everything else.
_SLICE = 0.002
# Turns of the loop that take a token from the model to the socket.
_TURNS_TO_SOCKET = 3


class Gate(BaseCallbackHandler):
    """Stops any model at its next token, and pauses those that run in threads."""

    run_inline = True
    raise_error = True

    def __init__(self) -> None:
        self.loop_thread = threading.get_ident()
        # When the oldest event that the run has not yet taken was sent. The run resets it.
        self.waiting_since = 0.0
        self.is_paused = False
        self.is_stopped = False
        # Whether the graph is past taking its input.
        self.has_begun = False
        self._may_pause = True
        self.may_go = asyncio.Event()
        self._thread_may_go = threading.Event()
        self.pause(False)

    def pause(self, paused: bool) -> None:
        self.is_paused = paused and self._may_pause
        for event in (self.may_go, self._thread_may_go):
            event.clear() if self.is_paused else event.set()

    def open_for_good(self, *, stop: bool) -> None:
        """Pause nothing from now on. With `stop`, all that comes through is cancelled."""
        self._may_pause = False
        self.is_stopped |= stop
        self.pause(False)

    def pass_through(self, *args: Any, **kwargs: Any) -> None:
        # Blocking the loop's own thread would block the reader that must release it.
        if self.is_paused and threading.get_ident() != self.loop_thread:
            self._thread_may_go.wait()
        # Code that is handling its cancellation may clean up. Code that swallowed it may not go on.
        if self.is_stopped and not isinstance(sys.exception(), asyncio.CancelledError):
            # Not an Exception, so that retries and fallbacks let it by.
            raise asyncio.CancelledError
        self.has_begun = True
        if not self.waiting_since:
            self.waiting_since = time.monotonic()

    def on_chain_start(
        self, *args: Any, metadata: Any = None, name: str | None = None, **kwargs: Any
    ) -> None:
        # Even a run that is stopped at once stores its input, or an edit or a write would be lost.
        if self.has_begun or (name != START and "langgraph_node" in (metadata or ())):
            self.pass_through()

    def on_chat_model_start(self, *args: Any, **kwargs: Any) -> None:
        # Raising on the loop would leave LangChain's other callbacks unawaited. The first token will do.
        if not self.is_stopped or threading.get_ident() != self.loop_thread:
            self.pass_through()

    on_llm_new_token = on_tool_start = on_custom_event = pass_through


class LoopGate(AsyncCallbackHandler):
    """Pauses models on the event loop. LangChain skips it, at no cost, while there is no reason to wait."""

    run_inline = True

    def __init__(self, gate: Gate) -> None:
        self._gate = gate

    def _is_idle(self) -> bool:
        gate = self._gate
        must_wait = gate.is_paused or 0 < gate.waiting_since < time.monotonic() - _SLICE
        return not must_wait or threading.get_ident() != gate.loop_thread

    ignore_llm = ignore_chain = ignore_custom_event = property(_is_idle)
    ignore_chat_model = ignore_agent = ignore_retriever = ignore_retry = True

    async def wait(self, *args: Any, **kwargs: Any) -> None:
        # Blocking code on the loop has its async callbacks run on another one.
        if threading.get_ident() == self._gate.loop_thread:
            for _ in range(_TURNS_TO_SOCKET):
                await asyncio.sleep(0)
            await self._gate.may_go.wait()

    on_llm_new_token = on_chain_start = on_custom_event = wait
