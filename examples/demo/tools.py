"""Tools that read this machine's real figures, and save a report of them."""

import asyncio
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

from langchain.tools import ToolRuntime
from langchain_core.tools import BaseTool, tool
from pydantic import Field

from agui_langgraph import ui
from examples.mcp_files.writer import Refused, Writer

SAMPLE_INTERVAL = 0.2

Place = Literal["home", "temp", "current"]


@tool
async def sample_load(samples: Annotated[int, Field(ge=1, le=20)]) -> dict[str, object]:
    """Read the one-minute load average several times, with the number of cores. The user sees a chart."""
    ui.status("Sampling the load")
    chart = ui.mount("line-chart", {"title": "Load average, by second", "points": []})
    readings = []
    for number in range(1, samples + 1):
        await asyncio.sleep(SAMPLE_INTERVAL)
        readings.append(round(os.getloadavg()[0], 2))
        chart.append("/points", [round(number * SAMPLE_INTERVAL, 1), readings[-1]])
        ui.progress("Sampling", done=number, total=samples)
    return {"cores": os.cpu_count(), "load": readings}


@tool
def disk_usage(place: Place) -> dict[str, object]:
    """Measure the disk that holds the home, temporary or current folder. The user sees all three."""
    ui.status("Measuring the disks")
    table = ui.mount("table", {"title": "Disks", "columns": ["Folder", "Used, GB", "Free, GB"], "rows": []})
    figures = {}
    for name, folder in {"home": Path.home(), "temp": tempfile.gettempdir(), "current": Path.cwd()}.items():
        usage = shutil.disk_usage(folder)
        used, free = round(usage.used / 1e9, 1), round(usage.free / 1e9, 1)
        table.append("/rows", [name, used, free])
        figures[name] = {"place": name, "used_gb": used, "free_gb": free}
    return figures[place]


@tool
def ask_for_report_details() -> str:
    """Show the user a form for a report's file name and note. The answer comes in their next message."""
    fields = [
        {"name": "name", "label": "File name", "value": "report.md", "required": True},
        {"name": "note", "label": "Note", "type": "textarea"},
    ]
    ui.mount("form", {"title": "Save a report", "action": "save-report", "submit": "Save", "fields": fields})
    return "The user sees the form."


def report_writer(folder: Path | None) -> BaseTool:
    """Without a folder, reports go to a new temporary one."""
    chosen_folder = cache(lambda: folder or Path(tempfile.mkdtemp(prefix="agui-demo-")))

    async def report(written: int, total: int) -> None:
        ui.progress("Writing", done=written, total=total)

    @tool
    async def write_report(name: str, content: str, runtime: ToolRuntime) -> str:
        """Save a report under a plain file name. The user is asked to approve it first."""
        request_id = f"{runtime.config['configurable']['thread_id']}/{runtime.tool_call_id}"
        try:
            outcome = await Writer(chosen_folder(), SAMPLE_INTERVAL).write(name, content, request_id, report)
        except Refused as refusal:
            return f"Nothing was written: {refusal}"
        return f"{outcome} It is in {chosen_folder()}."

    return write_report
