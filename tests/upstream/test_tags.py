"""What the translator reads from LangGraph's tags, metadata and stream chunks, as they are today."""

import asyncio
from typing import Annotated, TypedDict

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_stream_writer
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.graph.ui import delete_ui_message, push_ui_message, ui_message_reducer
from langgraph.types import CachePolicy, interrupt
from pydantic import BaseModel

from agui_langgraph.testing import ScriptedModel, call
from agui_langgraph.upstream import chunks, inspection, subgraphs, tags
from agui_langgraph.upstream.ui_messages import Deleted, Pushed, read_ui_message
from agui_langgraph.upstream.writer import writing_events
from tests.graphs import add, chain, parallel

CONFIG = {"configurable": {"thread_id": "t"}}


async def events_of(graph, config=CONFIG):
    stream = graph.astream_events({"messages": ["Hi"]}, config, version="v2", **chunks.STREAM_OPTIONS)
    return [event async for event in stream]


async def starts_of(graph):
    return [event for event in await events_of(graph) if event["event"].endswith("_start")]


async def chunks_of(graph, mode):
    own = [e["data"]["chunk"] for e in await events_of(graph) if "chunk" in e["data"] and not e["parent_ids"]]
    return [(chunks.graph_path(namespace), payload) for namespace, kind, payload in own if kind == mode]


async def test_nodes_agents_and_tool_calls():
    model = ScriptedModel([call("add", {"a": 1, "b": 1}, id="c"), "Two"])
    starts = await starts_of(parallel(team=create_agent(model, [add], name="adder")))
    nodes = [event for event in starts if tags.is_node(event["tags"])]
    assert [(e["name"], tags.step_number(e["metadata"])) for e in nodes] == [
        ("team", 1),
        ("model", 1),
        ("tools", 2),
        ("model", 3),
    ]
    assert [event for event in starts if not tags.is_inside_node(event["metadata"])] == starts[:1]
    [tool] = [event["metadata"] for event in starts if event["event"] == "on_tool_start"]
    assert (tags.tool_call_id(tool), tags.agent_name(tool)) == ("c", "adder")
    assert tags.nodes_in_path(tags.task_path(tool)) == ["team", "tools"]
    assert tags.graph_path(tool) == tags.task_path(nodes[0]["metadata"])
    reply = next(event for event in starts if event["event"] == "on_chat_model_start")
    assert tags.provider_and_model(reply["metadata"])[1] == "scripted"
    assert not [tag for event in starts for tag in event["tags"] if tags.is_users_own(tag)]


async def test_a_router_follows_its_node_and_start_is_plumbing():
    builder = StateGraph(MessagesState).add_node("work", RunnableLambda(lambda _: None, name="body"))
    builder.add_conditional_edges(START, lambda _: "work")
    builder.add_conditional_edges("work", RunnableLambda(lambda _: END, name="router"))
    named = {event["name"]: event["tags"] for event in await starts_of(builder.compile())}
    assert (tags.is_plumbing(named[START]), tags.is_plumbing(named["work"])) == (True, False)
    assert tags.sequence_position(named["body"]) != tags.sequence_position(named["router"])


async def test_retries_fallbacks_and_sequences():
    async def work(state):
        model = ScriptedModel([ConnectionError(), "Hi"]).with_retry(wait_exponential_jitter=False)
        prompt = ChatPromptTemplate([("user", "?")])
        await (prompt | model).with_fallbacks([RunnableLambda(str)]).ainvoke({})

    starts = await starts_of(chain(work))
    assert tags.FALLBACKS_RUN in {event["name"] for event in starts}
    assert [tags.is_retry(e["tags"]) for e in starts if e["event"] == "on_chat_model_start"] == [False, True]


def test_only_callbacks_hear_of_structured_output():
    class Verdict(BaseModel):
        note: str

    class Listener(BaseCallbackHandler):
        def on_chat_model_start(self, *args, options, **kwargs):
            heard.append(tags.is_structured_output(options))

    heard, model = [], ScriptedModel(["Hi", call("Verdict", {"note": "x"})], callbacks=[Listener()])
    model.invoke("?")
    model.with_structured_output(Verdict).invoke("?")
    assert heard == [False, True]


@pytest.mark.parametrize("is_async", [False, True])
async def test_a_stream_writer_posts_an_event_that_names_its_run(is_async):
    def write(state):
        get_stream_writer()("note")

    async def awrite(state):
        write(state)

    inner = parallel(write=awrite if is_async else write)

    async def twice(state):
        await asyncio.gather(inner.ainvoke(state), inner.ainvoke(state))

    graph = chain(twice)
    events = await events_of(graph, writing_events(graph, CONFIG))
    nodes = {
        e["run_id"]: e["metadata"] for e in events if (e["event"], e["name"]) == ("on_chain_start", "write")
    }
    notes = [event for event in events if event["event"] == "on_custom_event"]
    assert sorted((note["run_id"], note["data"]) for note in notes) == [
        (node, "note") for node in sorted(nodes)
    ]
    own = [event["data"]["chunk"] for event in events if "chunk" in event["data"] and not event["parent_ids"]]
    for metadata in nodes.values():
        assert tags.nodes_in_path(path := tags.graph_path(metadata)) == ["twice"]
        assert [mode for namespace, mode, _ in own if chunks.graph_path(namespace) == path] == [
            "values",
            "updates",
        ]
    assert len({repr(tags.task_place(metadata)) for metadata in nodes.values()}) == 2


async def test_a_conditional_edge_runs_as_a_later_step_of_its_node():
    builder = StateGraph(MessagesState).add_node("work", RunnableLambda(lambda _: None, name="own"))
    graph = parallel(
        inner=builder.add_edge(START, "work").add_conditional_edges("work", lambda _: END).compile()
    )
    starts = [event for event in await events_of(graph) if event["event"] == "on_chain_start"]
    *_, own, edge = starts
    assert (own["name"], tags.is_first_step(own["tags"]), tags.is_first_step(edge["tags"])) == (
        "own",
        True,
        False,
    )
    assert edge["parent_ids"] == own["parent_ids"]
    assert edge["name"] in inspection.edge_names(graph, ["inner", "work"])


async def test_cached_nodes_interrupts_and_checkpoints():
    builder = StateGraph(MessagesState).add_edge(START, "same").add_edge("same", "ask")
    builder.add_node("same", lambda _: {"messages": []}, cache_policy=CachePolicy(key_func=lambda _: "key"))
    builder.add_node("ask", lambda _: interrupt("?"))
    graph = builder.compile(InMemorySaver(), cache=InMemoryCache())
    for is_cached in (False, True):
        (_, update), (_, pause) = await chunks_of(graph, "updates")
        assert (chunks.is_cached(update), list(chunks.node_updates(update))) == (
            is_cached,
            [("same", {"messages": []})],
        )
        assert chunks.interrupt_ids(update) is None
        assert chunks.interrupt_ids(pause) == {graph.get_state(CONFIG).interrupts[0].id}
    *_, (_, last) = await chunks_of(graph, "checkpoints")
    assert chunks.checkpoint_id(last) == graph.get_state(CONFIG).config["configurable"]["checkpoint_id"]


async def test_ui_messages():
    class State(MessagesState):
        ui: Annotated[list, ui_message_reducer]

    def draw(state):
        push_ui_message("card", {"n": 1}, id="a", merge=True)
        delete_ui_message("a")

    written = [read_ui_message(payload) for _, payload in await chunks_of(chain(draw, state=State), "custom")]
    assert written == [Pushed("a", "card", {"n": 1}, merges=True), Deleted("a")]


@pytest.mark.parametrize(
    ("outer", "own", "expected"),
    [(None, None, False), (InMemorySaver(), None, True), (InMemorySaver(), False, False)],
)
async def test_a_nested_node_can_tell_whether_its_graph_has_a_checkpointer(outer, own, expected):
    found = []
    inner = parallel(look=lambda _: found.append(subgraphs.has_checkpointer()), checkpointer=own)
    graph = parallel(inner=inner, checkpointer=outer)
    await graph.ainvoke({"messages": []}, CONFIG)
    await asyncio.to_thread(graph.invoke, {"messages": []}, CONFIG)
    assert found == [expected] * 2


def test_what_nodes_tell_of_their_insides():
    class Hooked(AgentMiddleware):
        def before_model(self, state, runtime):
            return None

    class State(TypedDict):
        shared: str
        own: str

    inner = parallel(TypedDict("inner", {"shared": str}), work=lambda _: None)
    builder = StateGraph(State).add_node("inner", inner, metadata={"agent_id": "a"}).add_edge(START, "inner")
    graph, hooked = builder.compile(), Hooked()
    assert subgraphs.keys_shared_with(graph, ["inner"], ["shared", "own"]) == ["shared"]
    assert not subgraphs.fans_out(graph, ["inner", "work"])
    assert subgraphs.fans_out(parallel(team=parallel(fan=lambda s: inner.batch([s, s]))), ["team", "fan"])
    assert inspection.labels_of(graph, "inner") == ([], {"agent_id": "a"})
    assert hooked in subgraphs.middleware_of(create_agent(ScriptedModel([]), middleware=[hooked]))
