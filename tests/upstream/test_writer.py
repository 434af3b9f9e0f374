"""Replacing the stream writer changes nothing else that a graph gets from its runtime."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest
from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_store
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import get_runtime
from langgraph.store.memory import InMemoryStore
from langgraph.types import CachePolicy

from agui_langgraph import create_app
from agui_langgraph.testing import ScriptedModel, call
from tests.graphs import chain


@dataclass
class Context:
    shop: str = "default"


def in_a_node(look, **options):
    return (
        StateGraph(MessagesState, Context)
        .add_node("n", lambda _: look())
        .add_edge(START, "n")
        .compile(**options)
    )


def in_a_subgraph(look, **options):
    return (
        StateGraph(MessagesState, Context)
        .add_node("n", in_a_node(look))
        .add_edge(START, "n")
        .compile(**options)
    )


def in_a_tool(look, **options):
    model = ScriptedModel(lambda messages: call("look") if messages[-1].type == "human" else "Done")
    return create_agent(
        model, [tool("look", description="Look.")(lambda: look())], context_schema=Context, **options
    )


def in_an_entrypoint_and_its_task(look, **options):
    @entrypoint(context_schema=Context, **options)
    async def flow(state: dict):
        look()
        await task(lambda: look(), name="look")()
        return entrypoint.final(value={"messages": [("ai", "Done")]}, save="saved")

    return flow


@pytest.mark.parametrize("build", [in_a_node, in_a_subgraph, in_a_tool, in_an_entrypoint_and_its_task])
async def test_a_served_graph_gets_what_it_gets_from_astream(serve, connect, build):
    store, context, seen = InMemoryStore(), Context("corner"), []

    def look():
        runtime = get_runtime()
        runtime.stream_writer(len(seen))
        seen.append((get_store(), runtime.store, runtime.context, runtime.previous, runtime.server_info))

    graph = build(look, store=store, checkpointer=InMemorySaver())
    config, options = {"configurable": {"thread_id": "t"}}, {"stream_mode": "custom", "subgraphs": True}
    written = [
        chunk
        for _ in range(2)
        async for _, chunk in graph.astream({"messages": ["Hi"]}, config, context=context, **options)
    ]
    wanted = seen.copy()
    seen.clear()
    assert wanted[0][:3] == (store, store, context)

    client = await connect(await serve(create_app(graph, context=context)))
    turns = [await client.run("Hi"), await client.run("Hi")]
    assert seen == wanted
    assert [event["value"] for turn in turns for event in turn.of_type("CUSTOM")] == written


async def test_a_served_graph_keeps_its_cache(serve, connect):
    runs, policy = [], CachePolicy(key_func=lambda _: "key")
    builder = StateGraph(MessagesState).add_node(
        "n", lambda _: runs.append(1) or {"messages": []}, cache_policy=policy
    )
    url = await serve(create_app(builder.add_edge(START, "n").compile(cache=InMemoryCache())))
    for _ in range(2):
        await (await connect(url)).run("Hi")
    assert runs == [1]


async def test_a_writer_raises_in_a_plain_thread_as_langgraphs_own_does(serve, connect):
    errors = []

    def write(state, writer):
        with ThreadPoolExecutor() as pool:
            errors.append(repr(pool.submit(writer, "note").exception()))

    graph = chain(write)
    assert [chunk async for chunk in graph.astream({"messages": []}, stream_mode="custom")] == []
    await (await connect(await serve(create_app(graph)))).run("Hi")
    assert errors == ["RuntimeError('Called get_config outside of a runnable context')"] * 2
