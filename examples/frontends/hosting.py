"""Bundle an app, and serve it beside the graph."""

import asyncio
import os
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from langgraph.graph.state import CompiledStateGraph
from starlette.applications import Starlette
from starlette.responses import HTMLResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from agui_langgraph import create_app
from examples.demo.components import COMPONENTS

HERE = Path(__file__).parent
PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>agui-langgraph</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="/main.css">
<div id="root" data-runtime-url="{runtime_url}"></div>
<script type="module" src="/main.js"></script>
</html>
"""


def bundle(app: str | Path, folder: Path) -> None:
    """Write the app's page, and its Node runtime if it has one, into `folder`."""
    subprocess.run(["node", HERE / "build.mjs", app, folder], check=True)
    # The runtime's packages are not bundled: Node looks for them beside it.
    (folder / "node_modules").symlink_to(HERE / "node_modules")


def demo_agent(graph: CompiledStateGraph) -> Starlette:
    return create_app(graph, components=COMPONENTS, single_user=True)


def site(agent: Starlette, folder: Path, runtime_url: str = "") -> Starlette:
    """The page at /, and the graph at /agent/."""
    return Starlette(
        routes=[
            Route("/", lambda request: HTMLResponse(PAGE.format(runtime_url=runtime_url))),
            Mount("/agent", agent),
            Mount("/", StaticFiles(directory=folder / "page")),
        ]
    )


@asynccontextmanager
async def node_runtime(folder: Path, port: int, site_url: str) -> AsyncIterator[None]:
    """Run CopilotKit's runtime, which stands between its page and the graph."""
    settings = {"PORT": str(port), "SITE_URL": site_url, "COPILOTKIT_TELEMETRY_DISABLED": "true"}
    process = await asyncio.create_subprocess_exec(
        "node", folder / "runtime.mjs", env=os.environ | settings, stdout=subprocess.PIPE
    )
    try:
        assert process.stdout
        while (line := await process.stdout.readline()) != b"Listening\n":
            if not line:
                raise RuntimeError("CopilotKit's runtime did not start: its error is above.")
        yield
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()
