"""Tools that read this machine's real figures."""

import asyncio
import os
import shutil
import tempfile
from pathlib import Path
from typing import Annotated, Literal

from langchain_core.tools import tool
from pydantic import Field

SAMPLE_INTERVAL = 0.2


@tool
async def sample_load(samples: Annotated[int, Field(ge=1, le=20)]) -> dict[str, object]:
    """Read the one-minute load average several times, with the number of cores."""
    readings = []
    for _ in range(samples):
        await asyncio.sleep(SAMPLE_INTERVAL)
        readings.append(round(os.getloadavg()[0], 2))
    return {"cores": os.cpu_count(), "load": readings}


@tool
def disk_usage(place: Literal["home", "temp"]) -> dict[str, object]:
    """Measure the disk that holds the home folder or the temporary folder."""
    usage = shutil.disk_usage(Path.home() if place == "home" else tempfile.gettempdir())
    return {"place": place, "used_gb": round(usage.used / 1e9, 1), "free_gb": round(usage.free / 1e9, 1)}
