"""Each feature through each interface, at a usual size and ten times that: `python -m benchmarks.scaling`.

A figure is this process's CPU time for one turn, the least of several. The app is called as ASGI with no
socket, so that no client's work is counted. "Graph alone" only drains plain `astream_events`.
"""

import argparse
import asyncio
import gc
import json
import subprocess
import sys
import time

from ag_ui.core import RunAgentInput
from langgraph.checkpoint.memory import InMemorySaver

from agui_langgraph import GraphAdapter, RedisStore
from agui_langgraph.testing import collect
from benchmarks.dialects import as_ai_sdk, as_simple
from benchmarks.features import FEATURES, custom_events
from tests.support import run_input
from tests.support.services import RedisServer

# The path, the Accept header, the request's form, and how a good stream ends.
ROUTES = {
    "SSE": ("/", "text/event-stream", dict, b'"success"'),
    "NDJSON": ("/", "application/x-ndjson", dict, b'"success"'),
    "AI SDK": ("/ai-sdk", "*/*", as_ai_sdk, b'"type":"finish"'),
    "Simple": ("/simple", "*/*", as_simple, b'"type":"finish"'),
}
INTERFACES = ["Graph alone", "stream()", *ROUTES, "Redis"]


async def call_app(app, path, accept, body, ending):
    incoming, sent = asyncio.Queue(), []
    incoming.put_nowait({"type": "http.request", "body": body})

    async def send(message):
        sent.append(message.get("body", b""))

    headers = [(b"content-type", b"application/json"), (b"accept", accept.encode())]
    path, _, query = path.partition("?")
    scope = {
        "type": "http",
        "method": "POST" if body else "GET",
        "path": path,
        "query_string": query.encode(),
    }
    await app({**scope, "headers": headers}, incoming.get, send)
    if ending not in (tail := b"".join(sent[-4:])[-1000:]):
        raise SystemExit(f"The run on {path} did not end well: {tail}")


async def prepare(interface, case, graph, adapter):
    """One turn, ready to be timed. A thread with a past has had a turn already."""
    request = run_input(messages=case.history, state=case.state)
    if case.history or case.state:
        past = await collect(adapter, RunAgentInput.model_validate(request))
        request = run_input(messages=past.messages, state=past.state, thread_id=past.thread_id)
    if interface in ("Graph alone", "stream()"):
        config = {"configurable": {"thread_id": request["threadId"]}}
        alone = graph.astream_events({"messages": ["Hello"]}, config, version="v2")
        return drain(alone if interface == "Graph alone" else adapter.stream(request))
    path, accept, form, ending = ROUTES.get(interface, ROUTES["SSE"])
    return call_app(adapter.app(), path, accept, json.dumps(form(request)).encode(), ending)


async def drain(events):
    async for _ in events:
        pass


async def cpu_of(work):
    gc.collect()
    began = time.process_time()
    await work
    return (time.process_time() - began) * 1000


async def turn_cost(interface, case, redis_url, repeats):
    graph = case.graph.copy({"checkpointer": InMemorySaver()})
    store = RedisStore(redis_url) if interface == "Redis" else None
    adapter = GraphAdapter(graph, shared_state=list(case.state), store=store)
    costs = [await cpu_of(await prepare(interface, case, graph, adapter)) for _ in range(repeats)]
    await adapter.aclose()
    return min(costs)


async def reconnect_cost(interface, count, redis_url, repeats):
    """Reading a finished run again from its start; with Redis, through another worker."""
    if interface in ("Graph alone", "stream()", "AI SDK"):
        return None
    graph, costs = custom_events(count).graph, []
    _, accept, _, ending = ROUTES.get(interface, ROUTES["SSE"])
    for _ in range(repeats):
        owner = other = GraphAdapter(graph)
        if interface == "Redis":
            owner, other = (GraphAdapter(graph, store=RedisStore(redis_url)) for _ in range(2))
        request = run_input()
        await drain(owner.stream(request))
        path = f"/threads/{request['threadId']}/runs/{request['runId']}/events"
        query = "?dialect=simple" if interface == "Simple" else ""
        costs.append(await cpu_of(call_app(other.app(), path + query, accept, b"", ending)))
        await asyncio.gather(owner.aclose(), other.aclose())
    return min(costs)


def import_cost(repeats):
    script = "from time import process_time as t; import langgraph.graph; a = t(); import agui_langgraph; "
    script += "print(a, t() - a)"
    runs = [subprocess.check_output([sys.executable, "-c", script]).split() for _ in range(repeats)]
    return [min(float(run[n]) for run in runs) * 1000 for n in (0, 1)]


def print_row(title, unit, size, pairs):
    cells = ["" if small is None else f"{small:.0f} / {large:.0f}" for small, large in pairs]
    print(f"| {title} | {size:,} / {size * 10:,} {unit} | {' | '.join(cells)} |", flush=True)


async def main():
    names = {feature.__name__: feature for feature in FEATURES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=list(names))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print(f"| CPU ms | Sizes | {' | '.join(INTERFACES)} |\n|---|---|{'--:|' * len(INTERFACES)}")
    async with RedisServer() as redis:
        rest = (redis.url, options.repeats)
        for name in options.only:
            unit, size = FEATURES[names[name]]
            cases = [names[name](size), names[name](size * 10)]
            pairs = [[await turn_cost(way, case, *rest) for case in cases] for way in INTERFACES]
            print_row(name.replace("_", " ").capitalize(), unit, size, pairs)
        pairs = [[await reconnect_cost(way, n, *rest) for n in (1000, 10_000)] for way in INTERFACES]
        print_row("Reconnect", "events", 1000, pairs)
    print("\nImport: {1:.0f} ms, after LangGraph's {0:.0f} ms.".format(*import_cost(options.repeats)))


if __name__ == "__main__":
    asyncio.run(main())
