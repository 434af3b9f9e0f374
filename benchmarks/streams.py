"""Many slow streams at once on one worker: `python -m benchmarks.streams`."""

import argparse
import asyncio
import time
from itertools import pairwise
from statistics import median, quantiles
from urllib.parse import urlsplit

import psutil

from benchmarks.compare import post
from benchmarks.load_server import prompt, usage, words, workers
from tests.support import run_input

TOKEN_INTERVAL = 0.1


async def main(streams, seconds, replies, ramp, store, rare_gc):
    tokens = round(seconds / TOKEN_INTERVAL)
    async with workers(1, store, rare_gc=rare_gc) as (url,):
        port = urlsplit(url).port
        await post(port, "/", run_input(prompt(5, 0, replies=2)))
        before, began = await usage(url, collect=True), time.monotonic()
        asked = prompt(tokens, TOKEN_INTERVAL, replies)
        answers = asyncio.gather(
            *(post(port, "/", run_input(asked), ramp * n / streams) for n in range(streams))
        )
        peak, server = 0, psutil.Process(before["pid"])
        while not answers.done():
            await asyncio.wait([answers], timeout=0.2)
            peak = max(peak, server.memory_info().rss)
        elapsed, after = time.monotonic() - began, await usage(url)

    arrivals = []
    for reply in answers.result():
        deltas = list(reply.deltas())
        assert "".join(text for _, text in deltas) == "".join(words(tokens)), reply.reads[-1][1][-300:]
        arrivals.append([at for at, _ in deltas])
    gaps = [later - earlier for times in arrivals for earlier, later in pairwise(times)]
    together = min(times[-1] for times in arrivals) - max(times[0] for times in arrivals)
    growth = peak - before["memory"]
    print(f"{streams} streams of {tokens} tokens, all whole, all open at once for {together:.1f} s")
    print(f"Peak memory per stream: {growth / streams / 1000:.0f} kB")
    print(f"Share of a core: {(after['cpu'] - before['cpu']) / elapsed:.0%}")
    print(f"Tokens a second per stream: {median((tokens - 1) / (t[-1] - t[0]) for t in arrivals):.1f}")
    print(f"Gap between tokens, 99th percentile: {quantiles(gaps, n=100)[-1] * 1000:.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=500)
    parser.add_argument("--seconds", type=float, default=35)
    parser.add_argument("--ramp", type=float, default=4, help="seconds over which the streams start")
    parser.add_argument("--replies", type=int, default=1, help="model calls that share a run's tokens")
    parser.add_argument("--store", choices=["memory", "redis", "bare"], default="memory")
    parser.add_argument(
        "--rare-gc", action="store_true", help="freeze what is loaded, and collect less often"
    )
    asyncio.run(main(**vars(parser.parse_args())))
