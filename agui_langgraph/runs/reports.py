"""Hands each run's metrics to `on_run_end`, where no client waits for it."""

import asyncio
import inspect
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

from agui_langgraph.protocol.errors import logger
from agui_langgraph.protocol.limits import Limits
from agui_langgraph.runs.metrics import RunMetrics

_MOST_PENDING = 10_000


class Reports:
    def __init__(self, on_run_end: Callable[[RunMetrics], object], limits: Limits) -> None:
        self._on_run_end = on_run_end
        self._limits = limits
        self._pending: set[asyncio.Task[None]] = set()
        # Not the loop's own threads, which sync nodes and tools need.
        self._threads = ThreadPoolExecutor(thread_name_prefix="agui-on-run-end")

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
