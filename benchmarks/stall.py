"""How far a model gets once its client stops reading: `python -m benchmarks.stall`."""

import asyncio

from agui_langgraph import create_app
from tests.support import eventually, run_input, serving
from tests.support.load_graphs import Firehose
from tests.support.streams import slow_client

# How many the model has, by size.
TOKENS = {100: 160_000, 4000: 4000}


async def measure(size, sync):
    hose, ended = Firehose(TOKENS[size], size), []
    async with serving(create_app(hose.graph(sync), on_run_end=ended.append)) as url:
        async with slow_client(url, run_input()):
            made = await hose.paused(quiet=2)
        (run,) = await eventually(lambda: ended, timeout=60)
    kind = "sync" if sync else "async"
    print(f"| {kind} | {size} | {made} of {TOKENS[size]} | {run.backlog_peak / 1000:.0f} |")


async def main():
    print("| Model | Bytes a token | Tokens made | Backlog peak, kB |\n|---|---|---|---|")
    for size in TOKENS:
        for sync in (False, True):
            await measure(size, sync)


if __name__ == "__main__":
    asyncio.run(main())
