"""Each feature as a graph and a turn of a given size, for benchmarks/scaling.py."""

import json
from dataclasses import dataclass, field

from langchain.agents import create_agent
from langchain_core.callbacks import adispatch_custom_event
from langchain_core.messages import AIMessageChunk
from langchain_core.tools import tool

from agui_langgraph import ui
from agui_langgraph.testing import ScriptedModel
from benchmarks.workloads import State, Talker
from tests.graphs import chain, chat, parallel, speaker


@dataclass
class Case:
    graph: object
    # What the thread holds before the turn, as the client has it.
    history: list = field(default_factory=list)
    state: dict = field(default_factory=dict)


def tokens(count):
    return Case(chat(Talker(tokens=count)))


def sync_tokens(count):
    model = ScriptedModel(lambda _: ["word "] * count, record=False)

    def speak(state):
        return {"messages": [model.invoke(state["messages"])]}

    return Case(chain(speak))


def calling(arguments, result):
    @tool
    async def work(text: str) -> str:
        """Work."""
        return result

    def fragment(args, **names):
        return AIMessageChunk("", tool_call_chunks=[{"index": 0, "args": args, **names}])

    text = json.dumps({"text": arguments})
    reply = [
        fragment("", id="call", name="work"),
        *(fragment(text[n : n + 40]) for n in range(0, len(text), 40)),
    ]
    model = ScriptedModel(lambda messages: reply if messages[-1].type == "human" else "Done", record=False)
    return Case(create_agent(model, [work]))


def tool_arguments(kilobytes):
    return calling("word " * 200 * kilobytes, "ok")


def tool_result(kilobytes):
    return calling("", "word " * 200 * kilobytes)


def parallel_agents(count):
    return Case(parallel(**{f"agent{n}": chat(Talker(tokens=50)) for n in range(count)}))


def nested_subgraphs(depth):
    graph = chat(Talker(tokens=200))
    for _ in range(depth):
        graph = parallel(inner=graph)
    return Case(graph)


def long_thread(count):
    roles = ("user", "assistant")
    history = [{"id": f"m{n}", "role": roles[n % 2], "content": "text " * 80} for n in range(count)]
    return Case(chat(Talker(tokens=30)), history)


def large_state(kilobytes):
    def edit(state):
        return {"items": [*state["items"][1:], {"id": -1, "text": "new"}]}

    items = [{"id": n, "text": "word " * 16} for n in range(10 * kilobytes)]
    return Case(chain(edit, speaker(Talker(tokens=30)), state=State), state={"items": items})


def patches(count):
    async def fill(state):
        table = ui.mount("table", {"rows": []})
        for n in range(count):
            table.append("/rows", [f"row {n}", n])

    return Case(chain(fill))


def custom_events(count):
    async def report(state):
        for n in range(count):
            await adispatch_custom_event("tick", {"n": n})

    return Case(chain(report))


# Each with its unit and its usual size.
FEATURES = {
    tokens: ("tokens", 1000),
    sync_tokens: ("tokens", 1000),
    tool_arguments: ("kB", 10),
    tool_result: ("kB", 100),
    parallel_agents: ("agents", 5),
    nested_subgraphs: ("deep", 3),
    long_thread: ("messages", 100),
    large_state: ("kB", 100),
    patches: ("rows", 1000),
    custom_events: ("events", 1000),
}
