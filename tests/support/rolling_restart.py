"""Restarts two workers in turn, behind the example's nginx, while users of our own client keep talking."""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool
from starlette.applications import Starlette

from agui_langgraph import GraphAdapter, Limits, RedisStore
from agui_langgraph.testing import ScriptedModel, call
from tests.support import ROOT, eventually, free_port, is_up, need
from tests.support.services import RedisServer, nginx, postgres, running

STEPS = ("charge", "ship")


def answer_to(order):
    return f"Order {order} is done. " + " ".join(["Thanks."] * 20)


def note(line):
    with Path(os.environ["LEDGER"]).open("a") as ledger:
        ledger.write(f"{line}\n")


@tool
async def process(step: str, order: str) -> str:
    """Do one step of an order."""
    await asyncio.sleep(0.3)
    note(f"{step} {order}")
    return "done"


def reply(messages):
    start = max(index for index, message in enumerate(messages) if message.type == "human")
    order, done = messages[start].text, sum(message.type == "tool" for message in messages[start:])
    return call("process", {"step": STEPS[done], "order": order}) if done < len(STEPS) else answer_to(order)


@asynccontextmanager
async def lifespan(app):
    async def note_outcome(run):
        note(f"run {os.getpid()} {run.error_code or run.outcome}")

    settings = {"autocommit": True, "row_factory": dict_row}
    async with AsyncConnectionPool(os.environ["DATABASE_URL"], kwargs=settings, open=False) as pool:
        model = ScriptedModel(reply, delay=0.03, record=False)
        graph = create_agent(model, [process], checkpointer=AsyncPostgresSaver(pool))
        limits, store = Limits(**json.loads(os.environ["LIMITS"])), RedisStore(os.environ["REDIS_URL"])
        adapter = GraphAdapter(graph, store=store, limits=limits, on_run_end=note_outcome)
        app.mount("/", adapter.app())
        yield
        await adapter.aclose()


app = Starlette(lifespan=lifespan)


@dataclass
class Outcome:
    # What conversations.mjs printed.
    users: list
    ledger: list

    @property
    def orders(self):
        return [order for user in self.users for order in user["orders"]]

    @property
    def runs_cut(self):
        return sum(line.endswith(" shutdown") for line in self.ledger)

    def check(self):
        for user in self.users:
            assert user["errors"] == [], user
            wanted = [text for order in user["orders"] for text in (order, answer_to(order))]
            assert user["onScreen"] == user["afterReload"] == wanted, user
        done = sorted(line for line in self.ledger if line.startswith(STEPS))
        assert done == sorted(f"{step} {order}" for order in self.orders for step in STEPS)


async def rolling_restart(conversations, **limits):
    async with AsyncExitStack() as stack:
        redis, database = [await stack.enter_async_context(each) for each in (RedisServer(), postgres())]
        with PostgresSaver.from_conn_string(database) as saver:
            saver.setup()
        (ledger := Path(stack.enter_context(tempfile.TemporaryDirectory()), "ledger")).touch()
        env = {
            "REDIS_URL": redis.url,
            "DATABASE_URL": database,
            "LEDGER": ledger,
            "LIMITS": json.dumps(limits),
        }

        async def start(port):
            command = [sys.executable, "-m", "uvicorn", f"{__name__}:app", "--port", str(port)]
            worker = stack.enter_context(
                running(*command, "--log-level", "warning", cwd=ROOT, env=os.environ | env)
            )
            await eventually(lambda: is_up(f"http://127.0.0.1:{port}/health"), timeout=90)
            return worker

        async def until_busy(worker):
            await eventually(lambda: ledger.read_text().count(f"run {worker.pid} ") >= conversations / 2, 90)

        config, ports = (ROOT / "examples/deploy/nginx.conf").read_text(), [free_port() for _ in range(3)]
        for example, port in zip((8000, 8001, 8002), ports, strict=True):
            config = config.replace(f"127.0.0.1:{example}", f"127.0.0.1:{port}")
        config = config.replace("error_log stderr", "error_log stderr crit")  # not each refused connection
        workers = await asyncio.gather(*map(start, ports[1:]))
        url = await stack.enter_async_context(nginx(config, ports[0]))
        command = [need("node"), Path(__file__).with_name("conversations.mjs"), url, str(conversations)]
        users = stack.enter_context(running(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        for worker, port in zip(workers, ports[1:], strict=True):
            await until_busy(worker)
            worker.terminate()
            await asyncio.to_thread(worker.wait, 60)
            await until_busy(await start(port))
        output, _ = await asyncio.to_thread(users.communicate, timeout=90)
        return Outcome(json.loads(output), ledger.read_text().splitlines())
