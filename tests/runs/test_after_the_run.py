"""What may still happen once a run is over."""

import asyncio
import threading
import time

from langchain_core.tools import tool
from langgraph.runtime import get_runtime

from agui_langgraph import GraphAdapter
from agui_langgraph.testing import ScriptedModel, collect
from tests.graphs import chain
from tests.support import eventually, run_input


async def stop_once(graph, condition):
    events = GraphAdapter(graph).stream(run_input())
    await anext(events)
    await eventually(condition)
    await events.aclose()


async def test_background_work_outlives_a_run_that_ends_well():
    tasks, run_ended = [], asyncio.Event()

    async def remember():
        await run_ended.wait()
        return await ScriptedModel(["A memory"]).ainvoke("?")

    async def answer(state):
        tasks.append(asyncio.create_task(remember()))

    await collect(chain(answer), "Hi")
    run_ended.set()
    assert (await tasks[0]).text == "A memory"


async def test_cancelled_code_may_use_a_tool_to_clean_up():
    steps = []

    @tool
    async def unlock() -> str:
        """Release a lock."""
        return "unlocked"

    async def work(state):
        try:
            steps.append("began")
            await asyncio.Event().wait()
        finally:
            steps.append(await unlock.ainvoke({}))

    await stop_once(chain(work), lambda: steps)
    assert steps == ["began", "unlocked"]


async def test_a_blocking_loop_can_see_the_stop():
    began, saw_it = threading.Event(), threading.Event()

    def work(state):
        began.set()
        for _ in range(3000):
            if get_runtime().drain_requested:
                return saw_it.set()
            time.sleep(0.01)
        return None

    await stop_once(chain(work), began.is_set)
    await eventually(saw_it.is_set)
