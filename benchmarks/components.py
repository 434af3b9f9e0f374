"""What components cost as they grow: `python -m benchmarks.components`.

Each case runs at two sizes in one process, with the props declared, and reports the least CPU time of three
runs and the JSON bytes of its activity events. CPU time covers the graph, the adapter and `stream()`.
"""

import asyncio
import json
import time
from uuid import uuid4

from ag_ui.core import RunAgentInput
from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from pydantic import BaseModel

from agui_langgraph import GraphAdapter, ui
from agui_langgraph.testing import ScriptedModel, call


class Table(BaseModel):
    title: str
    rows: list[tuple[str, float]]


def graph_of(node):
    return StateGraph(MessagesState).add_node("work", node).add_edge(START, "work").compile()


def append_rows(count):
    async def work(state):
        table = ui.mount("table", {"title": "Load", "rows": []})
        for number in range(count):
            table.append("/rows", [f"web-{number:06}", 0.43])
            await asyncio.sleep(0)

    return graph_of(work)


def append_text(size):
    async def work(state):
        table = ui.mount("table", {"title": "", "rows": []})
        for _ in range(size // 8):
            table.append("/title", "8 bytes ")
            await asyncio.sleep(0)

    return graph_of(work)


@tool
def plain(title: str, rows: list) -> str:
    """Take the same arguments, and draw nothing."""
    return "Taken"


def model_writes(size, name="ui_draw_table"):
    row = ["web-000000", 0.43]
    props = {"title": "Load", "rows": [row] * (size // len(json.dumps(row) + ", "))}
    model = ScriptedModel(lambda messages: "Done" if len(messages) > 1 else call(name, props), record=False)
    return create_agent(model, [ui.tool("table", Table), plain])


CASES = {
    "Append rows": (append_rows, 10_000),
    "Append bytes to a string, 8 at a time": (append_text, 100_000),
    "A model draws bytes of arguments, 8 at a time": (model_writes, 100_000),
    "The same arguments, drawing nothing": (lambda size: model_writes(size, "plain"), 100_000),
}


async def measure(graph):
    adapter = GraphAdapter(graph, components={"table": Table})
    message = {"id": "m", "role": "user", "content": "Go"}
    request = RunAgentInput(thread_id=str(uuid4()), run_id="r", protocol_version="1.0", messages=[message])
    size, status, began = 0, "done", time.process_time()
    async for event in adapter.stream(request):
        if event.type.startswith("ACTIVITY"):
            size += len(event.model_dump_json(by_alias=True, exclude_none=True))
            status = (event.metadata or {}).get("status", status)
    assert (event.type, status) == ("RUN_FINISHED", "done")
    return time.process_time() - began, size


async def main():
    print("| Case | Size | CPU, s | Activity events, kB |\n|---|---|---|---|")
    for name, (build, base) in CASES.items():
        for size in (base // 4, base):
            seconds, sent = min([await measure(build(size)) for _ in range(3)])
            print(f"| {name} | {size:,} | {seconds:.2f} | {sent / 1000:,.0f} |", flush=True)


if __name__ == "__main__":
    asyncio.run(main())
