"""What a page of the thread list costs as a caller's threads grow, on SQLite and Postgres."""

import argparse
import asyncio
import statistics
import tempfile
import time
from contextlib import AsyncExitStack

from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from agui_langgraph import Caller, GraphAdapter
from agui_langgraph.testing import ScriptedModel
from agui_langgraph.threads.directory.directory import Directory
from tests.graphs import chat
from tests.support.services import postgres

CALLER = Caller("user-1")


async def median_milliseconds(call, repeats=30):
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        await call()
        times.append(time.perf_counter() - began)
    return statistics.median(times) * 1000


async def measure(name, saver, sizes):
    adapter = GraphAdapter(chat(ScriptedModel([]), checkpointer=saver))
    # Only the list is filled. A page does not read the threads' own checkpoints.
    directory, made = Directory(saver, single_user=False), 0
    for size in sizes:
        for number in range(made, size):
            await directory.add(CALLER, f"thread-{number}", {"content": f"Question {number}"}, "idle")
        made = size
        cursor = (await adapter.list_threads(caller=CALLER, limit=min(size // 2, 200)))["next"]
        first = await median_milliseconds(lambda: adapter.list_threads(caller=CALLER))
        later = await median_milliseconds(lambda at=cursor: adapter.list_threads(caller=CALLER, cursor=at))
        print(f"| {name} | {size:,} | {first:.1f} | {later:.1f} |", flush=True)


async def main(sizes):
    print("| Checkpointer | Threads | First page, ms | A later page, ms |\n|---|---|---|---|")
    async with AsyncExitStack() as stack:
        file = f"{stack.enter_context(tempfile.TemporaryDirectory())}/threads.sqlite"
        database = await stack.enter_async_context(postgres())
        for name, kind, address in (
            ("SQLite", AsyncSqliteSaver, file),
            ("Postgres", AsyncPostgresSaver, database),
        ):
            saver = await stack.enter_async_context(kind.from_conn_string(address))
            await saver.setup()
            await measure(name, saver, sizes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[100, 1000, 10_000])
    asyncio.run(main(parser.parse_args().sizes))
