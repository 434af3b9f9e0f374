"""What the worst request bodies cost a worker: `python -m benchmarks.bodies`.

Each body goes over loopback to one uvicorn process that may use 1 GB of memory. Its graph answers at once,
and has a checkpointer in memory. A stall is the CPU time between two turns of the event loop, so other load
on the machine hardly changes it. Exits with an error if a stall is over the bound, or a request gets a 5xx.
"""

import argparse
import asyncio
import json
import resource
import subprocess
import sys
import time
from uuid import uuid4

import uvicorn
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState
from starlette.responses import JSONResponse

from agui_langgraph import Limits, create_app
from tests.graphs import chain
from tests.support import eventually, free_port, http_client, is_up

BOUND = 0.5
MEMORY = 1024**3
LIMITS = Limits()
FULL = LIMITS.body_bytes - 10_000
PATHS = ("/", "/ai-sdk", "/simple")


class State(MessagesState):
    rows: list


def said(path, number, text, role="user"):
    content = {"parts": [{"type": "text", "text": text}]} if path == "/ai-sdk" else {"content": text}
    return {"id": f"m{number}", "role": role, **content}


def chatter(path, count, text="a"):
    return [said(path, n, text, "user" if (count - n) % 2 else "assistant") for n in range(count)]


def tool_calls(path, count, result="r"):
    """A reply with this many calls and their results, between two user messages."""
    if path == "/ai-sdk":
        done = {"type": "tool-f", "state": "output-available", "input": {}, "output": result}
        parts = [{**done, "toolCallId": f"c{n}"} for n in range(count)]
        reply = [{"id": "a", "role": "assistant", "parts": parts}]
    else:
        calls = [{"id": f"c{n}", "function": {"name": "f", "arguments": "{}"}} for n in range(count)]
        results = [
            {"id": f"r{n}", "role": "tool", "toolCallId": f"c{n}", "content": result} for n in range(count)
        ]
        reply = [{"id": "a", "role": "assistant", "toolCalls": calls}, *results]
    return [said(path, 0, "a"), *reply, said(path, 1, "b")]


def body(path, *, fill=None, **fields):
    """With `fill`, the string "@" in the fields gives way to that JSON."""
    ids = dict.fromkeys(("id", "threadId"), uuid4().hex) | {"runId": "r", "protocolVersion": "1.0"}
    text = json.dumps({**ids, "messages": chatter(path, 1), **fields}, separators=(",", ":"))
    return (text.replace('"@"', fill) if fill else text).encode()


def repeated(item, count=None):
    return "[" + ",".join([item] * (count or FULL // (len(item) + 1))) + "]"


def text(path, piece, end=""):
    return body(path, messages=[said(path, 0, "@")], fill=f'"{piece * (FULL // len(piece))}{end}"')


ITEMS, VALUES = LIMITS.body_items - 10, LIMITS.body_values - 100
BODIES = {
    "32 MB of empty tools": lambda path: body(path, tools="@", fill=repeated("{}")),
    "32 MB of empty messages": lambda path: body(path, messages="@", fill=repeated("{}")),
    "32 MB of tiny messages": lambda path: body(
        path, messages="@", fill=repeated(json.dumps(said(path, 0, "a")))
    ),
    "8 MB of tool calls with results": lambda path: body(path, messages=tool_calls(path, 60_000)),
    "32 MB of opening brackets": lambda path: b"[" * FULL,
    "32 MB of long integers": lambda path: body(path, state={"rows": "@"}, fill=repeated("9" * 4000)),
    "As many long integers as allowed": lambda path: body(
        path, state={"rows": "@"}, fill=repeated("9" * 39, VALUES)
    ),
    "32 MB of half emoji": lambda path: text(path, "\\ud83d"),
    "32 MB of emoji, the last one cut": lambda path: text(path, "\\ud83d\\ude00", "\\ud83d"),
    "32 MB of backslashes": lambda path: text(path, "\\\\"),
    "32 MB of text": lambda path: text(path, "word "),
    "As many bad tools as allowed": lambda path: body(path, tools=[{}] * ITEMS),
    "As many tools as allowed": lambda path: body(
        path, tools=[{"name": f"t{n}", "description": ""} for n in range(ITEMS)]
    ),
    "As many messages as allowed": lambda path: body(
        path, messages=chatter(path, ITEMS // (1 + (path == "/ai-sdk")))
    ),
    "As many tool calls as allowed": lambda path: body(path, messages=tool_calls(path, ITEMS // 2)),
    "As much state as allowed": lambda path: body(path, state={"rows": [[n] for n in range(VALUES // 2)]}),
    "As many unknown fields as allowed": lambda path: body(
        path, messages=[said(path, 0, "a") | {f"k{n}": 0 for n in range(VALUES)}]
    ),
}


async def serve(port):
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    saver, longest, mark = InMemorySaver(), 0.0, time.process_time()

    async def watch():
        nonlocal longest, mark
        while True:
            before = time.process_time()
            await asyncio.sleep(0.002)
            longest = max(longest, time.process_time() - before)

    async def report(request):
        """Since the last report. What was stored is dropped, so that it does not count against the next."""
        nonlocal longest, mark
        await asyncio.sleep(0.01)
        figures = {"stall": longest, "cpu": time.process_time() - mark}
        for thread_id in list(saver.storage):
            await saver.adelete_thread(thread_id)
        await asyncio.sleep(0.01)
        longest, mark = 0.0, time.process_time()
        return JSONResponse(figures | {"peak": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024})

    graph = chain(lambda state: {"messages": [("ai", "ok")]}, state=State, checkpointer=saver)
    app = create_app(graph, shared_state=["rows"], limits=Limits(retention=0))
    app.add_route("/report", report)
    watching = asyncio.create_task(watch())
    await uvicorn.Server(uvicorn.Config(app, port=port, log_level="warning")).serve()
    watching.cancel()


async def measure(url, names, paths):
    print("| Body | Status | Longest stall, s | CPU, s |\n|---|---|--:|--:|")
    failures = []
    async with http_client(base_url=url, headers={"content-type": "application/json"}) as http:
        http.timeout = 300
        for name in names:
            statuses, reports = set(), []
            for path in paths:
                statuses.add((await http.post(path, content=BODIES[name](path))).status_code)
                reports.append((await http.get("/report")).json())
            stall, cpu = (max(report[figure] for report in reports) for figure in ("stall", "cpu"))
            print(
                f"| {name} | {', '.join(map(str, sorted(statuses)))} | {stall:.2f} | {cpu:.2f} |", flush=True
            )
            failures += [name] if stall > BOUND or max(statuses) >= 500 else []
    print(f"\nEach figure is the worst route's. Memory peaked at {reports[-1]['peak']:.0f} MB.")
    if failures:
        raise SystemExit(f"Over {BOUND} s, or a 5xx: {failures}")


async def main(names, paths):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen([sys.executable, "-m", "benchmarks.bodies", "--serve", str(port)]) as server:
        try:
            await eventually(lambda: is_up(f"{url}/report"), timeout=120)
            await measure(url, names, paths)
        finally:
            server.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="Only the bodies whose names contain this")
    parser.add_argument("--paths", nargs="+", choices=PATHS, default=PATHS)
    parser.add_argument("--serve", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    chosen = [name for name in BODIES if options.only in name]
    asyncio.run(serve(options.serve) if options.serve else main(chosen, options.paths))
