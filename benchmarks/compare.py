"""Us, ag-ui-langgraph and a bare `astream_events` loop, side by side: `make bench`.

Each contender is a uvicorn process of its own. They take turns, round by round, so that a noisy machine
slows all alike.
"""

import argparse
import asyncio
import json
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import accumulate
from statistics import mean, median, quantiles

import h11

from benchmarks.contenders import CONTENDERS
from benchmarks.workloads import WORDS, WORKLOADS
from tests.support import eventually, free_port, is_up

STACKS = {"plain": ("asyncio", "h11"), "standard": ("uvloop", "httptools")}


@dataclass
class Reply:
    sent_at: float
    # What each read gave, and when. Parsed afterwards, so that parsing delays no other stream.
    reads: list[tuple[float, bytes]]

    def body(self):
        parser = h11.Connection(h11.CLIENT)
        parser.send(h11.Request(method="POST", target="/", headers=[("host", "bench")]))
        for at, data in self.reads:
            parser.receive_data(data)
            while (event := parser.next_event()) not in (h11.NEED_DATA, h11.PAUSED):
                if isinstance(event, h11.Data):
                    yield at, bytes(event.data)

    def json(self):
        return json.loads(b"".join(data for _, data in self.body()))

    def deltas(self):
        unfinished = b""
        for at, data in self.body():
            *frames, unfinished = (unfinished + data).split(b"\n\n")
            for frame in frames:
                if b'"TEXT_MESSAGE_CONTENT"' in frame:
                    yield at, json.loads(frame.partition(b"data: ")[2])["delta"]


async def post(port, path, body=None, delay=0):
    payload = json.dumps(body).encode()
    await asyncio.sleep(delay)
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    headers = f"content-type: application/json\r\ncontent-length: {len(payload)}\r\nconnection: close"
    reply = Reply(time.monotonic(), [])
    writer.write(f"POST {path} HTTP/1.1\r\nhost: bench\r\n{headers}\r\n\r\n".encode() + payload)
    while data := await reader.read(1 << 20):
        reply.reads.append((time.monotonic(), data))
    writer.close()
    return reply


def token_delays(deltas, token_times):
    """From the model's giving up each token to the client's having it."""
    ends = accumulate(len(WORDS[n % len(WORDS)]) for n in range(len(token_times)))
    arrivals = [at for at, text in deltas for _ in text]
    return [arrivals[end - 1] - made for end, made in zip(ends, token_times, strict=True)]


async def play_round(port, workload):
    requests = [workload.request() for _ in range(workload.runs)]
    for request in requests if workload.history else ():
        await post(port, "/seed", request)
    before = (await post(port, "/usage")).json()
    if workload.tokens_per_second:
        # Spread out, as real users are: streams in step would share their wake-ups.
        replies = await asyncio.gather(*(post(port, "/", r, n * 0.023) for n, r in enumerate(requests)))
    else:
        replies = [await post(port, "/", request) for request in requests]
    after = (await post(port, "/usage")).json()
    token_times = (await post(port, "/token_times")).json()

    first_tokens, delays = [], []
    for request, reply in zip(requests, replies, strict=True):
        deltas = list(reply.deltas())
        if "".join(text for _, text in deltas) != workload.text:
            raise SystemExit(f"A contender delivered the wrong text: {reply.reads[-1][1][-300:]}")
        first_tokens.append(deltas[0][0] - reply.sent_at)
        delays += token_delays(deltas, token_times.get(request["messages"][-1]["content"], []))
    return {
        "cpu": (after["cpu"] - before["cpu"]) / workload.runs * 1000,
        "bytes": sum(len(data) for reply in replies for _, data in reply.reads) / workload.runs / 1000,
        "first": median(first_tokens) * 1000,
        "delay": quantiles(delays, n=100)[-1] * 1000 if delays else 0,
        "peak": after["peak"] / 1e6,
    }


async def compare(workload_name, rounds, stack):
    ports = {name: free_port() for name in CONTENDERS}
    results = defaultdict(list)
    with ExitStack() as servers:
        for name, port in ports.items():
            command = [sys.executable, "-m", "benchmarks.contenders", name, workload_name, str(port), *stack]
            servers.callback(servers.enter_context(subprocess.Popen(command)).terminate)
        for port in ports.values():
            await eventually(lambda port=port: is_up(f"http://127.0.0.1:{port}/ready"), timeout=120)
        for _ in range(1 + rounds):
            for name, port in ports.items():
                results[name].append(await play_round(port, WORKLOADS[workload_name]))
    # The first round only warms up.
    return {name: summary(rows[1:]) for name, rows in results.items()}


def summary(rounds):
    medians = {key: median(row[key] for row in rounds) for key in rounds[0]}
    # A full garbage collection falls in only some rounds, and a median would count it always or never.
    return medians | {"cpu": mean(row["cpu"] for row in rounds), "peak": rounds[-1]["peak"]}


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=12)
    parser.add_argument(
        "--stack", choices=STACKS, default="plain", help="as uvicorn or uvicorn[standard] runs"
    )
    options = parser.parse_args()
    print("| Workload | Server | CPU ms | Ours ÷ this | kB | First token ms | p99 delay ms | Peak MB |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for workload_name in options.only:
        results = await compare(workload_name, options.rounds, STACKS[options.stack])
        for name, row in results.items():
            title = WORKLOADS[workload_name].title if name == "ours" else ""
            share = "" if name == "ours" else f"{results['ours']['cpu'] / row['cpu']:.2f}"
            delay = f"{row['delay']:.1f}" if row["delay"] else ""
            cells = [f"{row['cpu']:.1f}", share, f"{row['bytes']:,.1f}", f"{row['first']:.1f}", delay]
            print(f"| {title} | {name} | {' | '.join(cells)} | {row['peak']:.0f} |", flush=True)


if __name__ == "__main__":
    asyncio.run(main())
