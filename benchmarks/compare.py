"""Us and the other ways to serve a graph, side by side: `make bench`.

Each contender is a process of its own. They take turns, round by round, so that a noisy machine slows all
alike. None of them tunes the garbage collector.
"""

import argparse
import asyncio
from collections import defaultdict
from itertools import accumulate
from statistics import mean, median, quantiles

from benchmarks.servers import AGENT_SERVER, AGENT_SERVER_PROGRAM, STACKS, post, running
from benchmarks.workloads import WORDS, WORKLOADS


def contenders_of(workload):
    if not workload.real_class:
        return ["ours", "default", "lean", "bare"]
    return ["ours", "ainvoke", "default", "lean", *([AGENT_SERVER] if AGENT_SERVER_PROGRAM.exists() else [])]


def checked_deltas(server, reply, workload):
    deltas = server.deltas(reply)
    if "".join(text for _, text in deltas) != workload.text:
        raise SystemExit(f"A contender delivered the wrong text: {reply.reads[-1][1][-300:]}")
    return deltas


def token_delays(deltas, token_times):
    """From the model's giving up each token to the client's having it."""
    ends = accumulate(len(WORDS[n % len(WORDS)]) for n in range(len(token_times)))
    arrivals = [at for at, text in deltas for _ in text]
    return [arrivals[end - 1] - made for end, made in zip(ends, token_times, strict=True)]


def p99(values):
    return quantiles(values, n=100)[-1]


async def play_round(server, workload):
    requests = [workload.request() for _ in range(workload.runs)]
    for request in requests if workload.history else ():
        await post(server.port, "/seed", request)
    before = await server.usage()
    if workload.tokens_per_second:
        # Spread out, as real users are: streams in step would share their wake-ups.
        replies = await asyncio.gather(*(server.run(r, n * 0.023) for n, r in enumerate(requests)))
    else:
        replies = [await server.run(request) for request in requests]
    after = await server.usage()
    token_times = await server.token_times()

    first_tokens, delays = [], []
    for request, reply in zip(requests, replies, strict=True):
        deltas = checked_deltas(server, reply, workload)
        first_tokens.append(deltas[0][0] - reply.sent_at)
        delays += token_delays(deltas, token_times.get(request["messages"][-1]["content"], []))
    return {
        "cpu": (after["cpu"] - before["cpu"]) / workload.runs * 1000,
        "bytes": sum(len(data) for reply in replies for _, data in reply.reads) / workload.runs / 1000,
        "first": median(first_tokens) * 1000,
        "delay": p99(delays) * 1000 if delays else 0,
        "peak": after["peak"] / 1e6,
    }


async def compare(workload_name, options):
    workload, results = WORKLOADS[workload_name], defaultdict(list)
    names = [name for name in contenders_of(workload) if name in ("ours", *(options.against or [name]))]
    async with running(names, workload_name, options.stack) as servers:
        # To warm up. It is not measured, so all do it at once.
        await asyncio.gather(*(play_round(server, workload) for server in servers.values()))
        for _ in range(options.rounds or workload.rounds):
            for name, server in servers.items():
                results[name].append(await play_round(server, workload))
    return {name: summary(rows) for name, rows in results.items()}


def summary(rounds):
    medians = {key: median(row[key] for row in rounds) for key in rounds[0]}
    # A full garbage collection falls in only some rounds, and a median would count it always or never.
    return medians | {"cpu": mean(row["cpu"] for row in rounds), "peak": rounds[-1]["peak"]}


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--against", nargs="+", metavar="SERVER", help="default: all")
    parser.add_argument("--rounds", type=int, help="default: each workload's own")
    parser.add_argument(
        "--stack", choices=STACKS, default="plain", help="as uvicorn or uvicorn[standard] runs"
    )
    options = parser.parse_args()
    print("| Workload | Server | CPU ms | Ours ÷ this | kB | First token ms | p99 delay ms | Peak MB |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for workload_name in options.only:
        results = await compare(workload_name, options)
        for name, row in results.items():
            title = WORKLOADS[workload_name].title if name == "ours" else ""
            share = "" if name == "ours" else f"{results['ours']['cpu'] / row['cpu']:.2f}"
            delay = f"{row['delay']:.1f}" if row["delay"] else ""
            cells = [f"{row['cpu']:.1f}", share, f"{row['bytes']:,.1f}", f"{row['first']:.1f}", delay]
            print(f"| {title} | {name} | {' | '.join(cells)} | {row['peak']:.0f} |", flush=True)


if __name__ == "__main__":
    asyncio.run(main())
