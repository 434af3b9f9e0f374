"""What the outside asks of a run: to start, to pause and to stop."""

import asyncio
import threading


class Control:
    """The store, the readers and the runner write here. The run reads it, and waits on it."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        # Done once the run has its thread. Until then it waits in line.
        self.has_thread: asyncio.Future[None] = self._loop.create_future()
        # Set once a client has the first event, or has left. The graph starts only then.
        self.opened = asyncio.Event()
        # Done once the run should stop at its next checkpoint.
        self.winding_down: asyncio.Future[None] = self._loop.create_future()
        # Done once the run should stop at once. The reason is "cancelled" or an error code.
        self.stopped: asyncio.Future[None] = self._loop.create_future()
        self.stop_reason: str | None = None
        self.is_paused = False
        # Done once the run is over.
        self.closed: asyncio.Future[None] = self._loop.create_future()
        self._loop_may_go, self._threads_may_go = asyncio.Event(), threading.Event()
        # How long the run may be without a client. None means without limit.
        self._grace_period: float | None = None
        self._grace_timer: asyncio.TimerHandle | None = None
        self.pause(False)

    def give_thread(self) -> None:
        if not self.has_thread.done():
            self.has_thread.set_result(None)

    def wind_down(self) -> None:
        if not self.winding_down.done():
            self.winding_down.set_result(None)

    def stop(self, reason: str) -> None:
        if self.stop_reason is None and not self.closed.done():
            self.stop_reason = reason
            self.stopped.set_result(None)
            self.opened.set()
            self.pause(False)

    def close(self) -> None:
        """The run is over, so nothing can pause or stop it any more."""
        self.closed.set_result(None)
        self._end_grace()
        self.pause(False)

    # Pausing

    def pause(self, paused: bool) -> None:
        self.is_paused = paused and not (self.stop_reason or self.closed.done())
        for event in (self._loop_may_go, self._threads_may_go):
            if self.is_paused:
                event.clear()
            else:
                event.set()

    async def wait_on_loop(self) -> None:
        await self._loop_may_go.wait()

    def wait_in_thread(self) -> None:
        self._threads_may_go.wait()

    # Cancelling a run that nobody reads

    def require_clients(self, grace_period: float) -> None:
        """From now on, cancel the run this long after its last client leaves."""
        self._grace_period = grace_period

    def count_clients(self, clients: int) -> None:
        if clients or self._grace_period is None or self.closed.done():
            self._end_grace()
        elif not self._grace_period:
            self.stop("cancelled")
        elif self._grace_timer is None:
            self._grace_timer = self._loop.call_later(self._grace_period, self.stop, "cancelled")

    def _end_grace(self) -> None:
        if self._grace_timer:
            self._grace_timer.cancel()
            self._grace_timer = None
