"""The most paced streams of `ChatOpenAI` that one worker holds: `python -m benchmarks.capacity`.

In a trial, each user reads two answers, one after the other. Users arrive over the length of one answer, so
all are there for the second. A worker holds them if 99% of the gaps between a stream's tokens are under
250 ms. It must also keep up: an overloaded worker can deliver evenly, but ever later. So 99% of tokens must
reach the user within a second of leaving the model.
"""

import argparse
import asyncio
from itertools import pairwise

from benchmarks.compare import checked_deltas, p99, token_delays
from benchmarks.servers import STACKS, running
from benchmarks.workloads import WORKLOADS

LONGEST_GAP, LONGEST_DELAY = 0.25, 1.0
WORKLOAD = WORKLOADS["openai"]


async def trial(server, users):
    """The 99th percentiles of gap and delay, in seconds."""
    spacing = WORKLOAD.tokens / WORKLOAD.tokens_per_second / users

    async def user(number):
        first, second = WORKLOAD.request(), WORKLOAD.request()
        return (first, await server.run(first, number * spacing)), (second, await server.run(second))

    answers = [answer for pair in await asyncio.gather(*map(user, range(users))) for answer in pair]
    token_times, gaps, delays = await server.token_times(), [], []
    for request, reply in answers:
        deltas = checked_deltas(server, reply, WORKLOAD)
        gaps += [later - earlier for (earlier, _), (later, _) in pairwise(deltas)]
        delays += token_delays(deltas, token_times[request["messages"][-1]["content"]])
    return p99(gaps), p99(delays)


async def search(name, options):
    """Bisect on a logarithmic scale, and print each trial."""
    (low, high), most = options.between, None
    async with running([name], "openai", options.stack) as servers:
        await servers[name].run(WORKLOAD.request())
        for _ in range(options.trials):
            users = round((low * high) ** 0.5)
            gap, delay = await trial(servers[name], users)
            holds = gap < LONGEST_GAP and delay < LONGEST_DELAY
            low, high, most = (users, high, users) if holds else (low, users, most)
            print(
                f"| {name} | {users} | {gap * 1000:.0f} | {delay * 1000:.0f} | {'yes' if holds else 'no'} |",
                flush=True,
            )
    return most


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--servers", nargs="+", default=["ours", "lean"])
    parser.add_argument("--between", nargs=2, type=int, default=[30, 240], metavar="STREAMS")
    parser.add_argument("--trials", type=int, default=4)
    parser.add_argument("--stack", choices=STACKS, default="plain")
    options = parser.parse_args()
    print("| Server | Streams | p99 gap ms | p99 delay ms | Holds |\n|---|--:|--:|--:|---|")
    most = {name: await search(name, options) for name in options.servers}
    for name, users in most.items():
        print(f"\n{name} held {users or 'none of these numbers of'} streams.")


if __name__ == "__main__":
    asyncio.run(main())
