"""Hands each run's metrics to `on_run_end`, where no client waits for it."""

import asyncio
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from contextvars import copy_context

from agui_langgraph.protocol.errors import logger
from agui_langgraph.protocol.limits import Limits
from agui_langgraph.runs.metrics import Meter, RunMetrics

_MOST_PENDING = 10_000


class RunTracer(ABC):
    """An `on_run_end` that also opens a span around each run."""

    @abstractmethod
    def span(self, run: RunMetrics) -> AbstractContextManager[object]:
        """`run` has only its ids on entry, and is complete on exit."""


class Reports:
    def __init__(self, on_run_end: Callable[[RunMetrics], object], limits: Limits) -> None:
        self._on_run_end = on_run_end
        self._limits = limits
        self._pending: set[asyncio.Task[None]] = set()
        # Not the loop's own threads, which sync nodes and tools need.
        self._threads = ThreadPoolExecutor(thread_name_prefix="agui-on-run-end")

    def around(self, meter: Meter) -> AbstractContextManager[object]:
        """Enter this in a run's task for as long as it runs, so that a tracer's span encloses the graph's."""
        if isinstance(self._on_run_end, RunTracer):
            return self._on_run_end.span(meter.metrics)
        return nullcontext()

    def send(self, metrics: RunMetrics) -> None:
        if len(self._pending) >= _MOST_PENDING:
            logger.warning("on_run_end is too far behind: run %r goes unreported.", metrics.run_id)
            return
        task = asyncio.create_task(self._deliver(metrics))
        self._pending.add(task)
        task.add_done_callback(self._pending.discard)

    async def drain(self) -> None:
        if self._pending:
            await asyncio.wait(self._pending, timeout=self._limits.stop_time)

    async def _deliver(self, metrics: RunMetrics) -> None:
        try:
            if inspect.iscoroutinefunction(self._on_run_end):
                await self._on_run_end(metrics)
                return
            loop = asyncio.get_running_loop()
            result = await loop.run_in_executor(self._threads, copy_context().run, self._on_run_end, metrics)
            if inspect.isawaitable(result):
                await result
        except Exception:
            logger.exception("on_run_end failed for run %r.", metrics.run_id)
