"""The server's CPU time for the same runs in each dialect: `python -m benchmarks.dialects`.

One uvicorn process serves a workload, and the dialects take turns on it, round by round. A ratio is the
median of the rounds' ratios. Exits with an error if one is over the bound.
"""

import argparse
import asyncio
import subprocess
import sys
from statistics import median

from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from agui_langgraph import ui
from agui_langgraph.testing import ScriptedModel, call
from benchmarks import contenders
from benchmarks.compare import post
from benchmarks.workloads import WORKLOADS, Workload
from tests.graphs import add, chain
from tests.support import eventually, free_port, is_up

BOUND = 1.15


class ToolCalls(Workload):
    def graph(self):
        def script(messages):
            return call("add", {"a": 1000, "b": 2000}) if len(messages) <= 2 * self.steps else "Done"

        return create_agent(ScriptedModel(script, record=False), [add], checkpointer=InMemorySaver())


class Table(Workload):
    def graph(self):
        async def fill(state):
            table = ui.mount("table", {"rows": []})
            for number in range(self.steps):
                table.append("/rows", {"id": number, "name": f"Row {number}", "note": "word " * 12})
                await asyncio.sleep(0.001)

        return chain(fill, checkpointer=InMemorySaver())


WORKLOADS["tools"] = ToolCalls("10 tool calls", tokens=0, runs=6, steps=10)
WORKLOADS["table"] = Table("A table that grows to 1,000 rows", tokens=0, runs=1, steps=1000)


def as_ai_sdk(request):
    def ui_message(message):
        part = {"type": "text", "text": message["content"]}
        if message["role"] == "assistant":
            part["providerMetadata"] = {"agui": {"agentId": "LangGraph", "messageId": message["id"]}}
        return {"id": message["id"], "role": message["role"], "parts": [part]}

    messages = [ui_message(message) for message in request["messages"]]
    return {"id": request["threadId"], "trigger": "submit-message", "messages": messages}


def as_simple(request):
    messages = [{"role": message["role"], "content": message["content"]} for message in request["messages"]]
    return {"threadId": request["threadId"], "messages": messages}


# Each route, its form of an AG-UI request, and how a run that went well ends.
DIALECTS = {
    "/": (dict, b'"outcome":{"type":"success"}'),
    "/ai-sdk": (as_ai_sdk, b'"finishReason":"stop"'),
    "/simple": (as_simple, b'"outcome":"success"'),
}


async def play_round(port, workload, path):
    """Milliseconds of CPU and kilobytes, for a run."""
    convert, ending = DIALECTS[path]
    requests = [workload.request() for _ in range(workload.runs)]
    for request in requests if workload.history else ():
        await post(port, "/seed", request)
    before = (await post(port, "/usage")).json()["cpu"]
    if workload.tokens_per_second:
        replies = await asyncio.gather(
            *(post(port, path, convert(r), n * 0.023) for n, r in enumerate(requests))
        )
    else:
        replies = [await post(port, path, convert(request)) for request in requests]
    cpu = (await post(port, "/usage")).json()["cpu"] - before
    bodies = [b"".join(data for _, data in reply.body()) for reply in replies]
    if failed := [body for body in bodies if ending not in body]:
        raise SystemExit(f"A run on {path} failed: {failed[0][-300:]}")
    return cpu / workload.runs * 1000, sum(map(len, bodies)) / workload.runs / 1000


async def measure(name, rounds):
    port, paths = free_port(), list(DIALECTS)
    results = {path: [] for path in paths}
    with subprocess.Popen(
        [sys.executable, "-m", "benchmarks.dialects", "--serve", name, str(port)]
    ) as server:
        try:
            await eventually(lambda: is_up(f"http://127.0.0.1:{port}/ready"), timeout=120)
            for number in range(1 + rounds):
                # In a new order each round, since a process slows as its checkpointer fills.
                for path in paths[number % 3 :] + paths[: number % 3]:
                    results[path].append(await play_round(port, WORKLOADS[name], path))
        finally:
            server.terminate()
    # The first round only warms up.
    return [rows[1:] for rows in results.values()]


async def compare(names, rounds):
    print("| Workload | AG-UI, CPU ms | AI SDK ÷ AG-UI | Simple ÷ AG-UI | kB: AG-UI, AI SDK, simple |")
    print("|---|--:|--:|--:|--:|")
    worst = 0
    for name in names:
        agui, *others = results = await measure(name, rounds)
        ratios = [median(a[0] / b[0] for a, b in zip(rows, agui, strict=True)) for rows in others]
        sizes = ", ".join(f"{median(size for _, size in rows):.0f}" for rows in results)
        cells = [f"{median(cpu for cpu, _ in agui):.1f}", *(f"{ratio:.2f}" for ratio in ratios), sizes]
        print(f"| {WORKLOADS[name].title} | {' | '.join(cells)} |", flush=True)
        worst = max(worst, *ratios)
    if worst > BOUND:
        raise SystemExit(f"A dialect costs {worst:.2f} times what AG-UI does; the bound is {BOUND}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    # A real provider's class would only add the same cost to each dialect.
    names = [name for name, workload in WORKLOADS.items() if not workload.real_class]
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--serve", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        contenders.main("ours", *options.serve, "asyncio", "h11")
    else:
        asyncio.run(compare(options.only, options.rounds))
