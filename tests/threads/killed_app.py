"""An agent that looks something up and pays. Run as a program, its process is killed while it pays."""

import asyncio
import os
import signal
import sys

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, before_model
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from agui_langgraph import GraphAdapter, ui
from agui_langgraph.testing import ScriptedModel, call, collect


def build(saver, on_call):
    async def look() -> str:
        """Look."""
        on_call("look")
        ui.mount("card", {"title": "Found"})
        await create_agent(ScriptedModel(["from within"]), name="helper").ainvoke({"messages": ["SECRET"]})
        return "looked"

    async def pay() -> str:
        """Pay."""
        on_call("pay")
        return "paid"

    remind = before_model(lambda state, runtime: {"messages": [HumanMessage("SECRET")]}, name="remind")
    replies = {"go": call("look", id="look"), "looked": call("pay", id="pay"), "paid": "Paid"}
    model = ScriptedModel(lambda messages: replies[messages[-2].text])
    review = HumanInTheLoopMiddleware({"look": True, "pay": True})
    return create_agent(model, [look, pay], middleware=[remind, review], checkpointer=saver)


async def main(database):
    async with AsyncSqliteSaver.from_conn_string(database) as saver:
        adapter = GraphAdapter(
            build(saver, lambda name: name == "pay" and os.kill(os.getpid(), signal.SIGKILL))
        )
        run = await collect(adapter, "go", thread_id="t")
        while run.interrupts:
            answer = {"interruptId": run.interrupts[0]["id"], "status": "resolved", "payload": True}
            run = await collect(adapter, after=run, resume=[answer])


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
