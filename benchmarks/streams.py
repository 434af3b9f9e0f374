"""Many slow streams at once on one worker: `python -m benchmarks.streams`."""

import argparse
import asyncio
import time
from itertools import pairwise
from statistics import median, quantiles
from urllib.parse import urlsplit

from benchmarks.compare import post
from benchmarks.load_server import prompt, usage, words, workers
from tests.support import run_input

TOKEN_INTERVAL = 0.1


async def main(streams, seconds, ramp, redis):
    tokens = round(seconds / TOKEN_INTERVAL)
    async with workers(redis=redis) as (url,):
        port = urlsplit(url).port
        await post(port, "/", run_input(prompt(5, 0)))
        before, began = await usage(url, collect=True), time.monotonic()
        asked = prompt(tokens, TOKEN_INTERVAL)
        replies = asyncio.gather(
            *(post(port, "/", run_input(asked), ramp * n / streams) for n in range(streams))
        )
        samples = []
        while not replies.done():
            await asyncio.wait([replies], timeout=1)
            samples.append(await usage(url))
        elapsed = time.monotonic() - began

    arrivals = []
    for reply in replies.result():
        deltas = list(reply.deltas())
        assert "".join(text for _, text in deltas) == "".join(words(tokens)), reply.reads[-1][1][-300:]
        arrivals.append([at for at, _ in deltas])
    gaps = [later - earlier for times in arrivals for earlier, later in pairwise(times)]
    together = min(times[-1] for times in arrivals) - max(times[0] for times in arrivals)
    growth = max(sample["memory"] for sample in samples) - before["memory"]
    print(f"{streams} streams of {tokens} tokens, all whole, all open at once for {together:.1f} s")
    print(f"Peak memory per stream: {growth / streams / 1000:.0f} kB")
    print(f"Share of a core: {(samples[-1]['cpu'] - before['cpu']) / elapsed:.0%}")
    print(f"Tokens a second per stream: {median((tokens - 1) / (t[-1] - t[0]) for t in arrivals):.1f}")
    print(f"Gap between tokens, 99th percentile: {quantiles(gaps, n=100)[-1] * 1000:.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=500)
    parser.add_argument("--seconds", type=float, default=40)
    parser.add_argument("--ramp", type=float, default=5, help="seconds over which the streams start")
    parser.add_argument("--redis", action="store_true", help="use RedisStore")
    asyncio.run(main(**vars(parser.parse_args())))
