"""Streams cut at random bytes and resumed: `python -m benchmarks.cuts`.

Each run's frames, put together from its pieces, must equal its whole log, and its text the model's.
"""

import argparse
import asyncio
import random

from benchmarks.load_server import prompt, words, workers
from tests.support import http_client, run_input
from tests.support.streams import assert_numbered, frames_after, read_through_cuts, said

TOKENS = 200
CUTS_PER_RUN = 10
CLIENTS = 10


async def main(cuts, store, seed):
    generator, made, events = random.Random(seed), 0, 0
    plans = [
        (
            [generator.randrange(2000) for _ in range(CUTS_PER_RUN)],
            generator.choice(["text/event-stream", "application/x-ndjson"]),
        )
        for _ in range(cuts // CUTS_PER_RUN)
    ]

    async def client(urls, http):
        nonlocal made, events
        while plans:
            body = run_input(prompt(TOKENS, 0.01, replies=2))
            frames, count = await read_through_cuts(http, urls, body, *plans.pop())
            assert_numbered(frames)
            assert frames == await frames_after(urls[0], body)
            assert said([frame.event for frame in frames]) == "".join(words(TOKENS))
            made, events = made + count, events + len(frames)

    async with workers(2 if store == "redis" else 1, store) as urls, http_client() as http:
        await asyncio.gather(*(client(urls, http) for _ in range(CLIENTS)))
    print(f"{made} cuts in {events} events: none lost, none doubled")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cuts", type=int, default=1000)
    parser.add_argument("--store", choices=["memory", "redis"], default="memory", help="redis: two workers")
    parser.add_argument("--seed", type=int, default=1)
    asyncio.run(main(**vars(parser.parse_args())))
