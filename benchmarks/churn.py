"""Runs whose clients leave at random, and what they leave behind: `python -m benchmarks.churn`.

Half the runs are resumable, and a third of those get a reader again. Retention and the grace period are cut
to a second or less, so that whatever is still there after a pause is a leak. With two workers, the
figures are their sums.
"""

import argparse
import asyncio
import random

from benchmarks.load_server import prompt, usage, workers
from tests.support import run_input
from tests.support.streams import RESUMABLE, run_url, slow_client

CLIENTS = 20
ROUNDS = 5
PAUSE = 6  # longer than uvicorn keeps an idle connection


async def visit(url, body, headers, size):
    async with slow_client(url, body, headers) as client:
        while len(client.body) < size and await client.read():
            pass


async def client(urls, generator, remaining):
    for _ in remaining:
        body, resumable = run_input(prompt(10, 0.002, replies=2)), generator.random() < 0.5
        # A whole run is about 4,000 bytes. Some leave before the first.
        size = max(generator.randrange(-300, 5000), 0)
        await visit(urls[0], body, RESUMABLE if resumable else {}, size)
        if resumable and generator.random() < 1 / 3:
            await visit(run_url(urls[-1], body), None, {}, generator.randrange(5000))


async def main(runs, store, seed):
    generator = random.Random(seed)
    async with workers(2 if store == "redis" else 1, store, retention=1, grace_period=0.1) as urls:
        print("| Requests | Tasks | Open files | Python objects | Memory, MB |\n|---|---|---|---|---|")
        for number in range(1, ROUNDS + 1):
            remaining = iter(range(runs // ROUNDS))
            await asyncio.gather(*(client(urls, generator, remaining) for _ in range(CLIENTS)))
            await asyncio.sleep(PAUSE)
            figures = [await usage(url, collect=True) for url in urls]
            tasks, files, objects, memory = (
                sum(each[name] for each in figures) for name in ("tasks", "files", "objects", "memory")
            )
            print(f"| {number * runs // ROUNDS} | {tasks} | {files} | {objects} | {memory / 1e6:.1f} |")
        print("Runs by outcome:", figures[0]["outcomes"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--store", choices=["memory", "redis"], default="memory", help="redis: two workers")
    parser.add_argument("--seed", type=int, default=1)
    asyncio.run(main(**vars(parser.parse_args())))
