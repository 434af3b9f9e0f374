"""The graph behind version1.sql.gz, and the script that wrote that file with the release 60a3895.

To write it again, run this file with that release on the path and the file to write as its argument.
"""

import asyncio
import gzip
import operator
import sqlite3
import sys
import tempfile
from pathlib import Path
from typing import Annotated

from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    HumanInTheLoopMiddleware,
    SummarizationMiddleware,
    wrap_model_call,
)
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import tool
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from agui_langgraph import GraphAdapter, ui
from agui_langgraph.middleware import FrontendMiddleware
from agui_langgraph.testing import ScriptedModel, call, collect

PAINT = [{"name": "paint", "description": "", "parameters": {"type": "object"}}]
OPTIONS = {"shared_state": ["tone"], "readonly_state": ["asked"]}


class Notes(AgentState):
    tone: str
    asked: Annotated[list, operator.add]


class Retrieval(AgentMiddleware):
    state_schema = Notes

    def before_agent(self, state, runtime):
        last = state["messages"][-1]
        return {"messages": [HumanMessage("SECRET")], "asked": [last.text]} if last.type == "human" else None


@wrap_model_call
async def rewrap(request, handler):
    reply = (await handler(request)).result[0]
    return reply if reply.tool_calls else AIMessage(reply.text)


def build(saver, *, is_broken=False):
    ran = []

    @tool
    async def look() -> str:
        """Draw a card, and ask a helper."""
        ran.append("look")
        ui.mount("button", {"label": "More", "action": "more"})
        await create_agent(ScriptedModel(["from within"]), name="helper").ainvoke({"messages": ["SECRET"]})
        return "looked"

    @tool
    def pay() -> str:
        """Pay."""
        ran.append("pay")
        return "paid"

    def reply(messages):
        last = next(m for m in reversed(messages) if not m.text.startswith("SECRET"))
        if last.type == "human" and (name := last.text.split()[0]) in ("look", "pay", "paint"):
            return call(name, id=name)
        if is_broken and any(message.text == "look and fail" for message in messages):
            return TimeoutError()
        return f"re {last.text}"

    model = ScriptedModel(reply)
    summary = SummarizationMiddleware(
        ScriptedModel(lambda _: "SECRET"), trigger=("messages", 14), keep=("messages", 2)
    )
    middleware = [Retrieval(), summary, rewrap, HumanInTheLoopMiddleware({"pay": True}), FrontendMiddleware()]
    return (
        create_agent(model, [look, pay], middleware=middleware, checkpointer=saver, name="shop"),
        model,
        ran,
    )


THREADS = {
    "chat": ["one", "look", "three"],
    "approval": ["one", "pay"],
    "call": ["paint"],
    "failed": ["look and fail"],
    "summarised": [f"n{number}" for number in range(6)],
}


async def write(target):
    with tempfile.NamedTemporaryFile() as file:
        async with AsyncSqliteSaver.from_conn_string(file.name) as saver:
            adapter = GraphAdapter(build(saver, is_broken=True)[0], **OPTIONS)
            for thread_id, texts in THREADS.items():
                run = None
                for text in texts:
                    state = {**(run.state if run else {}), "tone": f"for {text}"}
                    run = await collect(
                        adapter, text, after=run, thread_id=thread_id, tools=PAINT, state=state
                    )
        dump = "\n".join(sqlite3.connect(file.name).iterdump())
    return Path(target), gzip.compress(dump.encode())


if __name__ == "__main__":
    path, content = asyncio.run(write(sys.argv[1]))
    path.write_bytes(content)
