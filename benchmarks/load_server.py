"""The worker that the load benchmarks start, each in a process of its own on loopback."""

import asyncio
import gc
import json
import sys
import time
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cache

import psutil
import uvicorn
from langchain.agents import create_agent
from langchain_core.tools import tool
from starlette.responses import JSONResponse
from starlette.routing import Route

from agui_langgraph import Limits, RedisStore, create_app
from agui_langgraph.testing import ScriptedModel, call
from benchmarks.contenders import bare
from tests.support import eventually, free_port, http_client, is_up
from tests.support.services import RedisServer, running


@cache
def words(count):
    return [f"w{number} " for number in range(count)]


def prompt(tokens, interval, replies=1):
    """Asks for `words(tokens)`, spread over that many replies with a tool call between each two."""
    return json.dumps([tokens, interval, replies])


@tool
async def wait() -> str:
    """Wait a moment."""
    await asyncio.sleep(0.02)
    return "done"


def reply(messages):
    tokens, _, replies = json.loads(messages[0].text)
    number = len(messages) // 2
    text = words(tokens)[tokens * number // replies : tokens * (number + 1) // replies]
    return text if number == replies - 1 else [*text, call("wait")]


class PacedModel(ScriptedModel):
    """Keeps to its rate however late it is woken, as a provider does."""

    async def _astream(self, messages, *args, **kwargs):
        interval, due = json.loads(messages[0].text)[1], time.monotonic()
        async for chunk in super()._astream(messages, *args, **kwargs):
            due += interval * bool(chunk.text)
            await asyncio.sleep(due - time.monotonic())
            yield chunk


async def usage(url, *, collect=False):
    async with http_client() as http:
        return (await http.get(f"{url}usage", params={"collect": ""} if collect else {})).json()


@asynccontextmanager
async def workers(count, store, *, rare_gc=False, on_busy="reject", **limits):
    """Their addresses. `store` is "memory", "redis", or "bare" for a plain loop without this library."""
    async with AsyncExitStack() as stack:
        if store == "redis":
            store = (await stack.enter_async_context(RedisServer())).url
        ports = [free_port() for _ in range(count)]
        for port in ports:
            settings = json.dumps([port, store, rare_gc, on_busy, limits])
            stack.enter_context(running(sys.executable, "-m", __name__, settings))
        urls = [f"http://127.0.0.1:{port}/" for port in ports]
        for url in urls:
            await eventually(lambda url=url: is_up(f"{url}usage"), timeout=60)
        yield urls


def main(port, store, rare_gc, on_busy, limits):
    outcomes, process = Counter(), psutil.Process()

    async def count(run):
        outcomes[run.error_code or run.outcome] += 1

    async def report(request):
        if collect := "collect" in request.query_params:
            gc.collect()
        figures = {
            "pid": process.pid,
            "memory": process.memory_info().rss,
            "cpu": time.process_time(),
            "tasks": len(asyncio.all_tasks()),
            "files": process.num_fds(),
            "objects": len(gc.get_objects()) if collect else None,
            "outcomes": outcomes,
        }
        return JSONResponse(figures)

    graph = create_agent(PacedModel(reply, record=False), [wait])
    if store == "bare":
        app = bare(graph, None)
    else:
        shared = None if store == "memory" else RedisStore(store)
        app = create_app(graph, store=shared, limits=Limits(**limits), on_busy=on_busy, on_run_end=count)
    app.router.routes.append(Route("/usage", report))
    if rare_gc:  # as docs/deployment.md advises for hundreds of streams
        gc.freeze()
        gc.set_threshold(50_000, 20, 100)
    uvicorn.run(app, host="127.0.0.1", port=port, log_level="warning")


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
