"""How long after a client closes its socket the work stops: `python -m benchmarks.cancel_latency`.

The client, uvicorn and the mock provider share one event loop and talk over loopback sockets, so one clock
times both ends. A trial ends when the last piece of work is cancelled, or the provider sees its socket close.
"""

import argparse
import asyncio
import statistics
import time
from contextlib import AsyncExitStack

from agui_langgraph import create_app
from tests.graphs import parallel
from tests.support import eventually, open_stream, run_input, serving
from tests.support.providers import Endless, provider_model
from tests.support.silent import SILENT_GRAPHS, SilentWork

TOKEN_INTERVAL = 0.02


async def silent_work(serve, build, width, trials):
    work = SilentWork()
    url = await serve(create_app(build(work)))
    for _ in range(trials):
        work.started = work.cleaned_up = 0
        async with open_stream(url, run_input()):
            await eventually(lambda: work.started == width)
            closed_at = time.perf_counter()
        await eventually(lambda: work.cleaned_up == width)
        yield work.cancelled_at[-1] - closed_at


async def model_call(serve, flavour, sync, trials):
    model, provider = await provider_model(serve, flavour, *[Endless(TOKEN_INTERVAL)] * trials)

    def sync_chat(state):
        model.invoke(state["messages"])

    async def async_chat(state):
        await model.ainvoke(state["messages"])

    url = await serve(create_app(parallel(chat=sync_chat if sync else async_chat)))
    for _ in range(trials):
        provider.hung_up_at = None
        async with open_stream(url, run_input()) as stream:
            await stream.until("more")
            closed_at = time.perf_counter()
        yield await eventually(lambda: provider.hung_up_at) - closed_at


async def main(trials):
    async with AsyncExitStack() as servers:

        def serve(app, **config):
            return servers.enter_async_context(serving(app, **config))

        cases = {
            build.__name__.replace("_", " "): silent_work(serve, build, width, trials)
            for build, width in SILENT_GRAPHS.items()
        }
        for flavour in ("openai-chat", "anthropic"):
            cases[f"{flavour}, async"] = model_call(serve, flavour, False, trials)
            cases[f"{flavour}, sync"] = model_call(serve, flavour, True, trials)

        print(f"| Work in progress | Median of {trials}, ms | Worst, ms |\n|---|---|---|")
        for name, case in cases.items():
            delays = [seconds * 1000 async for seconds in case]
            print(f"| {name} | {statistics.median(delays):.1f} | {max(delays):.1f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=50)
    asyncio.run(main(parser.parse_args().trials))
