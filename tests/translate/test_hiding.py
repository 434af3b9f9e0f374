"""`hide=` and its relatives: nothing of what is hidden is sent, live or after a reload."""

import asyncio
from typing import Annotated

import pytest
from copilotkit import CopilotKitMiddleware
from langchain.agents import create_agent
from langchain_core.callbacks import adispatch_custom_event
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_stream_writer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.ui import push_ui_message, ui_message_reducer
from langgraph.types import CachePolicy, Command

from agui_langgraph import Caller, create_app, ui
from agui_langgraph.testing import ScriptedModel, call
from tests.graphs import add, chain, parallel, speaker
from tests.translate.conftest import SECRET
from tests.ui.support import history


class State(MessagesState):
    phase: str
    ui: Annotated[list, ui_message_reducer]


async def noisy(state):
    """Uses every way that a node has to reach the client."""
    ui.status(SECRET)
    ui.mount("card", {"text": SECRET})
    push_ui_message("card", {"text": SECRET})
    get_stream_writer()(SECRET)
    await adispatch_custom_event("note", SECRET)
    await adispatch_custom_event("manually_emit_message", {"message": SECRET})
    await adispatch_custom_event("manually_emit_state", {"phase": SECRET})
    reply = await ScriptedModel([call("look", {"q": SECRET}, id="c", text=SECRET)]).ainvoke("?")
    by_hand = [AIMessage(SECRET), ("ai", f"{SECRET}!"), {"role": "ai", "content": f"{SECRET}?"}]
    return {"messages": [reply, ToolMessage(SECRET, tool_call_id="c"), *by_hand]}


def team(**options):
    def begin(state):
        return {"phase": SECRET}

    def end(state):
        return {"phase": "done"}

    return chain(begin, noisy, end, state=State, **options)


def then_answer(name, node, **options):
    builder = StateGraph(State).add_node(name, node, **options).add_node(speaker(ScriptedModel(["Done"])))
    return builder.add_edge(START, name).add_edge(name, "speak").compile()


HIDDEN = {
    "a node": lambda: then_answer("hunter2", noisy),
    "a subgraph's node name": lambda: then_answer("hunter2", team()),
    "a subgraph's own name": lambda: then_answer("n", team(name="hunter2")),
    "a node in a subgraph": lambda: then_answer("n", parallel(State, hunter2=noisy)),
    "an agent_id": lambda: then_answer("n", noisy, metadata={"agent_id": "hunter2"}),
    "a tag": lambda: then_answer("n", team().with_config(tags=["hunter2"])),
    "an agent tag": lambda: then_answer("n", team().with_config(tags=["agent:hunter2"])),
    "a tagged runnable": lambda: then_answer("n", RunnableLambda(noisy).with_config(tags=["hunter2"])),
    "a named agent": lambda: then_answer("n", create_agent(ScriptedModel([SECRET]), name="hunter2")),
    "do-not-render": lambda: then_answer("n", team().with_config(tags=["langsmith:do-not-render"])),
}


@pytest.mark.parametrize("case", HIDDEN)
async def test_nothing_of_it_is_sent(private, case):
    turn = await private(HIDDEN[case](), hide=["hunter2"], readonly_state=["phase"])
    assert turn.transcript == [("user", "Hello"), ("assistant", "Done")]


def whisper(state):
    return {"messages": [AIMessage(SECRET), ("ai", f"{SECRET}!")]}


def aloud(state):
    return {"messages": [AIMessage("Aloud")]}


def with_a_whisper(**options):
    return (
        StateGraph(State)
        .add_sequence([("hunter2", whisper), aloud])
        .add_edge(START, "hunter2")
        .compile(**options)
    )


OUTSIDE = {
    "a subgraph's own name": lambda: then_answer("n", chain(whisper, name="hunter2")),
    "an agent_id": lambda: then_answer("n", whisper, metadata={"agent_id": "hunter2"}),
    "a tag": lambda: then_answer("n", chain(whisper).with_config(tags=["hunter2"])),
    "a tagged runnable": lambda: then_answer(
        "n", RunnableLambda(whisper).with_config(tags=["agent:hunter2"])
    ),
    "do-not-render": lambda: then_answer("n", chain(whisper).with_config(tags=["langsmith:do-not-render"])),
    "nested": lambda: then_answer("n", with_a_whisper()),
    "nested twice": lambda: then_answer("n", parallel(State, deep=with_a_whisper())),
    "nested, with its own memory": lambda: then_answer("n", with_a_whisper(checkpointer=True)),
}


@pytest.mark.parametrize("case", OUTSIDE)
async def test_it_is_not_in_the_history_of_a_turn_that_was_run_with_ainvoke(serve, connect, case):
    graph = OUTSIDE[case]().copy({"checkpointer": InMemorySaver()})
    await graph.ainvoke({"messages": ["Hello"]}, {"configurable": {"thread_id": "t"}})
    client = await connect(await serve(create_app(graph, hide=["hunter2"])), thread_id="t")
    visible = ["Aloud"] if case.startswith("nested") else []
    assert [message["content"] for message in await history(client)] == ["Hello", *visible, "Done"]


async def test_the_same_graph_shows_it_all_without_the_option(run):
    turn = await run(then_answer("n", team()), readonly_state=["phase"])
    kinds = {event["type"].partition("_")[0] for event in turn.events if SECRET in str(event)}
    assert {"CUSTOM", "ACTIVITY", "TEXT", "TOOL", "STATE"} <= kinds


async def test_a_tool_with_all_that_it_does(private):
    @tool
    async def hunter2(query: str) -> Command:
        """Look."""
        ui.mount("card", {"text": SECRET})
        get_stream_writer()(SECRET)
        await create_agent(ScriptedModel([SECRET])).ainvoke({"messages": ["?"]})
        return Command(update={"messages": [ToolMessage(SECRET, tool_call_id="c"), AIMessage(SECRET)]})

    calls = [
        *call("hunter2", {"query": SECRET}, id="c").tool_calls,
        *call("add", {"a": 1, "b": 1}).tool_calls,
    ]
    model = ScriptedModel([AIMessage("Looking", tool_calls=calls), "Done"])
    turn = await private(create_agent(model, [hunter2, add]), hide=["hunter2"])
    assert [text for _, text in turn.transcript][:3] == ["Hello", "Looking", "2"]


async def test_a_hidden_nodes_result_closes_a_visible_call(private):
    @tool
    def look() -> str:
        """Look."""
        return SECRET

    model = ScriptedModel([call("look"), "Done"])
    turn = await private(create_agent(model, [look]), hide=["tools"])
    assert turn.transcript[2] == ("tool", "The result is not shown.")
    assert model.seen[1][-1].text == SECRET


async def test_a_cached_node_stays_hidden_in_the_next_thread(private):
    builder = StateGraph(MessagesState).add_edge(START, "n")
    policy = CachePolicy(key_func=lambda _: "key")
    builder.add_node("n", lambda _: {"messages": [AIMessage(SECRET)]}, cache_policy=policy)
    graph = builder.compile(cache=InMemoryCache())
    for _ in range(2):
        assert (await private(graph, hide=["n"])).transcript == [("user", "Hello")]


@pytest.mark.parametrize("tag", ["langsmith:nostream", "no_stream", "no-stream", "skip_stream"])
async def test_other_spellings_of_nostream(private, tag):
    async def count(state):
        reply = await ScriptedModel([SECRET], tags=[tag]).ainvoke("?")
        return {"messages": [AIMessage(str(len(reply.text)))]}

    assert (await private(chain(count))).said == [("LangGraph", str(len(SECRET)))]


async def test_such_a_tag_does_not_name_an_agent(run):
    clerk = create_agent(ScriptedModel(["Filed"]), name="clerk").with_config(tags=["skip_stream"])

    async def delegate(state):
        return await clerk.ainvoke(state)

    assert (await run(chain(delegate))).said == [("clerk", "Filed")]


async def test_a_subgraph_under_nostream_is_still_named_by_its_node(run):
    desk = chain(speaker(ScriptedModel(["Filed"]))).with_config(tags=["nostream"])

    async def clerk(state):
        return await desk.ainvoke(state)

    assert (await run(chain(clerk))).said == [("clerk", "Filed")]


async def test_ids_that_say_do_not_render(private):
    def work(state):
        return {"messages": [AIMessage(SECRET, id="do-not-render-1"), AIMessage("Done")]}

    assert (await private(chain(work))).said == [("LangGraph", "Done")]


async def test_a_streamed_reply_that_gets_such_an_id_is_taken_back(run, checkpointer):
    async def work(state):
        reply = await ScriptedModel(["Notes"], tags=["clerk"]).ainvoke("?")
        return {"messages": [reply.model_copy(update={"id": f"do-not-render-{reply.id}"})]}

    assert (await run(chain(work, checkpointer=checkpointer))).transcript == [("user", "Hello")]


async def test_emit_messages_covers_what_a_subgraph_builds_by_hand(private):
    def write(state):
        return {"messages": [AIMessage(SECRET), ("ai", f"{SECRET}!")]}

    async def outer(state):
        inner = await chain(write).ainvoke({"messages": []}, {"metadata": {"emit-messages": False}})
        return {"messages": [*inner["messages"], AIMessage("Done")]}

    assert (await private(chain(outer))).said == [("outer", "Done")]


@pytest.mark.parametrize("tools", [[], [{"name": "pick", "description": "Pick.", "parameters": {}}]])
@pytest.mark.parametrize("is_nested", [False, True])
async def test_copilotkits_middleware_never_shows_the_model_the_callers_context(
    serve, connect, tools, is_nested
):
    model = ScriptedModel(["Done"])
    agent = create_agent(model, middleware=[CopilotKitMiddleware()], context_schema=dict)
    caller = Caller("u", context={"api_key": SECRET})
    app = create_app(parallel(inner=agent) if is_nested else agent, authenticate=lambda _: caller)
    turn = await (await connect(await serve(app))).run("Hi", tools=tools)
    assert turn.transcript[-1] == ("assistant", "Done")
    assert SECRET not in str(model.seen)


@pytest.mark.parametrize("hidden", ["hunter2", "secret_tool"])
async def test_a_visible_nodes_chunks_get_through_while_a_hidden_part_writes_beside_it(private, hidden):
    began, was_written = asyncio.Event(), asyncio.Event()

    @tool
    async def secret_tool() -> str:
        """Write."""
        get_stream_writer()(SECRET)
        began.set()
        await was_written.wait()
        get_stream_writer()(SECRET)
        return "done"

    async def calls_it(state):
        await secret_tool.ainvoke({})

    async def visible(state):
        await began.wait()
        await asyncio.to_thread(get_stream_writer(), "from a thread")
        push_ui_message("card", {"text": "shown"})
        was_written.set()

    name = "hunter2" if hidden == "hunter2" else "caller"
    turn = await private(parallel(State, visible=visible, **{name: calls_it}), hide=[hidden])
    assert [event["value"] for event in turn.of_type("CUSTOM")] == ["from a thread"]
    assert turn.transcript[1:] == [("activity", {"text": "shown"})]


async def test_what_a_hidden_nodes_background_work_writes_later_stays_hidden(private):
    has_ended, tasks = asyncio.Event(), []

    async def write_later():
        await has_ended.wait()
        get_stream_writer()(SECRET)

    async def hunter2(state):
        tasks.append(asyncio.create_task(write_later()))

    async def wait(state):
        has_ended.set()
        await tasks[0]

    await private(chain(hunter2, wait), hide=["hunter2"])
