"""Serve one of the front ends, and the demo's graph, on this machine."""

import argparse
import asyncio
import tempfile
from contextlib import nullcontext, suppress
from pathlib import Path

import uvicorn
from starlette.middleware.trustedhost import TrustedHostMiddleware

from examples.demo.graph import build_graph
from examples.demo.script import SUGGESTIONS, scripted_model

from .hosting import HERE, bundle, demo_agent, node_runtime, site

HOST = "127.0.0.1"
APPS = sorted(entry.parent.name for entry in HERE.glob("*/main.tsx"))


async def serve(folder: Path, port: int) -> None:
    url, runtime_port = f"http://{HOST}:{port}/", port + 1
    graph = build_graph(lambda agent: scripted_model(agent, 0.04))
    app = site(demo_agent(graph), folder, f"http://{HOST}:{runtime_port}/")
    # Or any site could reach this port by pointing a name of its own at it.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=[HOST])

    has_runtime = (folder / "runtime.mjs").exists()
    async with node_runtime(folder, runtime_port, url) if has_runtime else nullcontext():
        print(f"Open {url} and ask: {' | '.join(SUGGESTIONS)}", flush=True)
        await uvicorn.Server(uvicorn.Config(app, host=HOST, port=port, log_level="warning")).serve()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m examples.frontends", description=__doc__)
    parser.add_argument("app", choices=APPS)
    parser.add_argument("--port", type=int, default=8000, help="CopilotKit's runtime takes the next one")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, suppress(KeyboardInterrupt):
        bundle(options.app, Path(folder))
        asyncio.run(serve(Path(folder), options.port))


if __name__ == "__main__":
    main()
