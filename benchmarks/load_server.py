"""The worker that the load benchmarks start, each in a process of its own on loopback."""

import asyncio
import gc
import json
import sys
import time
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager

import psutil
import uvicorn
from langchain.agents import create_agent
from langchain_core.tools import tool
from starlette.responses import JSONResponse
from starlette.routing import Route

from agui_langgraph import Limits, RedisStore, create_app
from agui_langgraph.testing import ScriptedModel, call
from tests.production.services import RedisServer, running
from tests.support import eventually, free_port, http_client, is_up


def words(count):
    return [f"w{number} " for number in range(count)]


def prompt(tokens, interval, tool_time=0):
    """Asks for `words(tokens)`, after a tool call if that is given a time."""
    return json.dumps([tokens, interval, tool_time])


@tool
async def wait(seconds: float) -> str:
    """Wait."""
    await asyncio.sleep(seconds)
    return "done"


def reply(messages):
    tokens, interval, tool_time = json.loads(messages[0].text)
    if tool_time and len(messages) == 1:
        return call("wait", {"seconds": tool_time})
    return [piece for word in words(tokens) for piece in (interval, word)]


async def usage(url, *, collect=False):
    async with http_client() as http:
        return (await http.get(f"{url}usage", params={"collect": ""} if collect else {})).json()


@asynccontextmanager
async def workers(count=1, *, redis=False, **limits):
    """Their addresses."""
    async with AsyncExitStack() as stack:
        store = (await stack.enter_async_context(RedisServer())).url if redis else ""
        ports = [str(free_port()) for _ in range(count)]
        for port in ports:
            stack.enter_context(running(sys.executable, "-m", __name__, port, store, json.dumps(limits)))
        urls = [f"http://127.0.0.1:{port}/" for port in ports]
        for url in urls:
            await eventually(lambda url=url: is_up(f"{url}health"), timeout=60)
        yield urls


def main(port, store, limits):
    outcomes, process = Counter(), psutil.Process()

    async def count(run):
        outcomes[run.error_code or run.outcome] += 1

    async def report(request):
        if collect := "collect" in request.query_params:
            gc.collect()
        figures = {
            "memory": process.memory_info().rss,
            "cpu": time.process_time(),
            "tasks": len(asyncio.all_tasks()),
            "files": process.num_fds(),
            "objects": len(gc.get_objects()) if collect else None,
            "outcomes": outcomes,
        }
        return JSONResponse(figures)

    app = create_app(
        create_agent(ScriptedModel(reply, record=False), [wait]),
        store=RedisStore(store) if store else None,
        limits=Limits(**json.loads(limits)),
        on_run_end=count,
    )
    app.router.routes.append(Route("/usage", report))
    uvicorn.run(app, host="127.0.0.1", port=int(port), log_level="warning")


if __name__ == "__main__":
    main(*sys.argv[1:])
