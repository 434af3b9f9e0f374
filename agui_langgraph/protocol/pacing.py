"""Pauses between the slow steps of one large request, so that it does not stall other streams."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_LONG = 0.05
# Other streams need several turns of the loop to get an event out, and `sleep(0)` would give them one.
_PAUSE = 0.005


@asynccontextmanager
async def pause_if_long() -> AsyncIterator[None]:
    """Let other requests run after the block, if it took long. A small request never waits."""
    began = time.monotonic()
    yield
    if time.monotonic() - began > _LONG:
        await asyncio.sleep(_PAUSE)
