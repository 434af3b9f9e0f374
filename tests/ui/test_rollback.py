"""Abandoned attempts and `ui.rollback`, as the stock client ends up seeing them."""

import asyncio
import itertools
import json

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ModelFallbackMiddleware, ModelRetryMiddleware, ToolRetryMiddleware
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import RetryPolicy, Send

from agui_langgraph import ui
from agui_langgraph.testing import ScriptedModel, call
from tests.graphs import add, chain, chat, contents, speaker
from tests.support import VERSIONS
from tests.translate.timeouts import TIMEOUT, OutOfTime
from tests.ui.support import assert_history_matches, components, custom, history, summary

SECRET = "password=hunter2"
AT_ONCE = RetryPolicy(initial_interval=0, jitter=False)
BROKEN = ["Half ", "an ", ConnectionError(SECRET)]


def retrying(node, checkpointer=None, **options):
    builder = StateGraph(MessagesState).add_node("work", node, retry_policy=AT_ONCE, **options)
    return builder.add_edge(START, "work").compile(checkpointer=checkpointer or InMemorySaver())


def fails_once():
    tries = itertools.count()

    def check():
        if next(tries) == 0:
            raise ConnectionError(SECRET)

    return check


def agent(model, *middleware, tools=()):
    return create_agent(model, list(tools), middleware=middleware, checkpointer=InMemorySaver())


def sync_speaker(model):
    def speak(state):
        return {"messages": [model.invoke(state["messages"])]}

    return speak


RETRIES = {
    "RetryPolicy": lambda model: retrying(speaker(model)),
    "with_retry": lambda model: chat(
        model.with_retry(wait_exponential_jitter=False), checkpointer=InMemorySaver()
    ),
    "with_fallbacks": lambda model: chat(model.with_fallbacks([model]), checkpointer=InMemorySaver()),
    "sync with_fallbacks": lambda model: chain(
        sync_speaker(model.with_fallbacks([model])), checkpointer=InMemorySaver()
    ),
    "retry middleware": lambda model: agent(model, ModelRetryMiddleware(initial_delay=0, jitter=False)),
    "fallback middleware": lambda model: agent(model, ModelFallbackMiddleware(model)),
}


@pytest.mark.parametrize("build", RETRIES.values(), ids=RETRIES)
async def test_only_the_attempt_that_counted_stays(client_of, build):
    client = await client_of(build(ScriptedModel([BROKEN, "The answer"])))
    turn = await client.run("Hi")
    first, second = turn.live_text
    assert turn.live_text[first] == "Half an "
    assert custom(turn, "agui.rollback") == [{"messageId": first, "reason": "retried", "soft": False}]
    order = [(event["type"], event.get("messageId")) for event in turn.events]
    assert order.index(("ACTIVITY_SNAPSHOT", first)) < order.index(("TEXT_MESSAGE_START", second))
    assert turn.transcript == [("user", "Hi"), ("assistant", "The answer")]
    assert SECRET not in json.dumps(turn.events)
    await assert_history_matches(client)


@pytest.mark.parametrize("version", VERSIONS)
async def test_reasoning_calls_and_components_go_with_their_attempt(client_of, version):
    thought = AIMessage(
        [{"type": "reasoning", "reasoning": "Let me see"}, {"type": "text", "text": "Adding"}],
        tool_calls=call("add", {"a": 1, "b": 2}).tool_calls,
    )
    model, check = ScriptedModel([thought, "Second"]), fails_once()

    async def work(state):
        ui.mount("text", {"text": "inner"}, parent=ui.mount("card", {"try": len(model.seen)}))
        reply = await model.ainvoke(state["messages"])
        if reply.tool_calls:
            await add.ainvoke(reply.tool_calls[0])
        check()
        return {"messages": [reply]}

    client = await client_of(retrying(work), version=version)
    turn = await client.run("Hi")
    assert turn.transcript == [
        ("user", "Hi"),
        ("activity", {"try": 1}),
        ("activity", {"text": "inner"}),
        ("assistant", "Second"),
    ]
    assert [m["id"] for m in await history(client)] == [m["id"] for m in turn.messages]


async def test_a_call_cut_short_gets_no_result_and_frees_its_place(client_of):
    fragment = AIMessageChunk("", tool_call_chunks=[{"index": 0, "id": "c", "name": "add", "args": '{"a'}])
    model = ScriptedModel([[fragment, ConnectionError()], call("add", {"a": 1, "b": 2}, id="c"), "Three"])
    client = await client_of(agent(model, ModelRetryMiddleware(initial_delay=0), tools=[add]))
    turn = await client.run("Hi")
    assert turn.transcript == [("user", "Hi"), ("assistant", ""), ("tool", "3"), ("assistant", "Three")]
    assert turn.messages[2]["toolCallId"] == turn.messages[1]["toolCalls"][0]["id"]


async def test_the_last_attempt_stays_when_all_fail(client_of):
    model = ScriptedModel([[f"Try {number}", ConnectionError()] for number in range(3)])

    async def work(state):
        ui.mount("card", {"try": len(model.seen)})
        await model.ainvoke(state["messages"])

    client = await client_of(retrying(work))
    turn = await client.run("Hi")
    assert turn.events[-1]["type"] == "RUN_ERROR"
    assert turn.transcript == [("user", "Hi"), ("activity", {"try": 2}), ("assistant", "Try 2")]
    assert [m["metadata"]["status"] for m in turn.messages[1:]] == ["incomplete", "incomplete"]
    await assert_history_matches(client)


@pytest.mark.parametrize("mounted_in", ["the caller", "an earlier node"])
async def test_a_failed_attempts_edits_to_a_component_from_outside_are_undone(client_of, mounted_in):
    tries, handles = itertools.count(), []

    def begin(state):
        handles.append(table := ui.mount("table", {"title": "Load", "rows": []}))
        table.append("/rows", "before")

    def fill(state):
        [table], number = handles, next(tries)
        table.append("/rows", f"try {number}")
        table.append("/title", f" {number}")
        if number == 0:
            table.patch("/note", "half")
            table.fail("Gave up")
            raise ConnectionError(SECRET)
        # Only the first attempt made these paths.
        table.append("/note", " done")
        table.patch("/rows/2", "nowhere")

    def caller(state):
        begin(state)
        RunnableLambda(fill).with_retry(wait_exponential_jitter=False).invoke(state)

    builder = StateGraph(MessagesState).add_node(begin).add_node(fill, retry_policy=AT_ONCE)
    graph = builder.add_edge(START, "begin").add_edge("begin", "fill").compile(InMemorySaver())
    client = await client_of(caller if mounted_in == "the caller" else graph)
    turn = await client.run("Hi")
    assert summary(turn.messages) == [("table", {"title": "Load 1", "rows": ["before", "try 1"]}, "done")]
    await assert_history_matches(client)


async def test_a_retry_may_repeat_the_message_id(client_of):
    model, check = (
        ScriptedModel([AIMessage("First", id="same"), AIMessage("Second", id="same")]),
        fails_once(),
    )

    async def work(state):
        reply = await model.ainvoke(state["messages"])
        check()
        return {"messages": [reply]}

    client = await client_of(retrying(work))
    assert (await client.run("Hi")).transcript == [("user", "Hi"), ("assistant", "Second")]
    await assert_history_matches(client)


async def test_an_attempt_that_times_out_is_retracted(client_of):
    model = ScriptedModel([["Slow ", 600.0], "Quick"], callbacks=[OutOfTime("Slow ")])

    async def work(state):
        ui.mount("card", {"try": len(model.seen)})
        return await speaker(model)(state)

    turn = await (await client_of(retrying(work, timeout=TIMEOUT))).run("Hi")
    assert turn.transcript == [("user", "Hi"), ("activity", {"try": 1}), ("assistant", "Quick")]


async def test_a_retry_leaves_parallel_tasks_of_its_node_alone(client_of):
    check = fails_once()

    async def work(name):
        ui.mount("card", {"name": name})
        if name == "flaky":
            check()

    builder = StateGraph(MessagesState).add_node(work, retry_policy=AT_ONCE)
    builder.add_conditional_edges(START, lambda _: [Send("work", name) for name in ("a", "flaky", "b")])
    turn = await (await client_of(builder.compile())).run("Hi")
    assert sorted(card["content"]["name"] for card in components(turn.messages)) == ["a", "b", "flaky"]
    assert len(custom(turn, "agui.rollback")) == 1


@pytest.mark.parametrize("inner_saver", [None, False], ids=["resumes", "starts afresh"])
@pytest.mark.parametrize("wrapped", [False, True], ids=["as a node", "called by a node"])
async def test_a_retried_subgraph_shows_each_step_once(client_of, inner_saver, wrapped):
    opening, closing = ScriptedModel(lambda _: "Opening"), ScriptedModel([BROKEN, "Closing"])

    async def first(state):
        ui.mount("card", {})
        return await speaker(opening)(state)

    inner = chain(first, speaker(closing), checkpointer=inner_saver)

    async def outer(state):
        return await inner.ainvoke(state)

    client = await client_of(retrying(outer if wrapped else inner))
    turn = await client.run("Hi")
    assert turn.transcript == [
        ("user", "Hi"),
        ("activity", {}),
        ("assistant", "Opening"),
        ("assistant", "Closing"),
    ]
    await assert_history_matches(client)


@pytest.mark.parametrize("saver", [None, InMemorySaver])
async def test_a_retried_task_of_an_entrypoint(client_of, saver):
    model = ScriptedModel(["One", BROKEN, "Two"])

    @task(retry_policy=AT_ONCE)
    async def say(messages):
        return await model.ainvoke(messages)

    @entrypoint(checkpointer=saver and saver())
    async def flow(messages: list):
        return [await say(messages), await say(messages)]

    turn = await (await client_of(flow)).run("Hi")
    assert turn.transcript == [("user", "Hi"), ("assistant", "One"), ("assistant", "Two")]


def flaky_tool():
    check, tries = fails_once(), itertools.count()

    @tool
    async def fetch() -> str:
        """Fetch."""
        ui.mount("card", {"try": next(tries)})
        await asyncio.sleep(0.05)
        check()
        return "fetched"

    return fetch


async def test_a_retried_tool_loses_its_first_components(client_of):
    model = ScriptedModel([call("fetch"), "Done"])
    client = await client_of(agent(model, ToolRetryMiddleware(initial_delay=0), tools=[flaky_tool()]))
    turn = await client.run("Hi")
    assert summary(turn.messages) == [("card", {"try": 1}, "done")]
    assert [m["content"] for m in turn.messages if m["role"] == "tool"] == ["fetched"]


@pytest.mark.parametrize(
    "wrap",
    [lambda t: t.with_retry(wait_exponential_jitter=False), lambda t: t.with_fallbacks([t])],
    ids=["with_retry", "with_fallbacks"],
)
async def test_a_wrapped_tool_loses_its_first_components(client_of, wrap):
    async def work(state):
        await wrap(flaky_tool()).ainvoke({})

    assert summary((await (await client_of(work)).run("Hi")).messages) == [("card", {"try": 1}, "done")]


async def test_a_failed_tool_is_not_an_attempt_at_the_next_call(client_of):
    fetch = flaky_tool()

    async def work(state):
        for _ in range(2):
            await asyncio.gather(fetch.ainvoke({}), return_exceptions=True)

    turn = await (await client_of(work)).run("Hi")
    assert summary(turn.messages) == [("card", {"try": 0}, "incomplete"), ("card", {"try": 1}, "done")]


async def test_a_retried_tool_node_shows_the_results_that_the_model_gets(client_of):
    numbers = itertools.count()

    @tool
    async def count() -> int:
        """Count."""
        return next(numbers)

    both = AIMessage("", tool_calls=[*call("count").tool_calls, *call("fetch").tool_calls])
    builder = StateGraph(MessagesState).add_node("speak", speaker(ScriptedModel([both])))
    builder.add_node("tools", ToolNode([count, flaky_tool()]), retry_policy=AT_ONCE)
    client = await client_of(
        builder.add_edge(START, "speak").add_edge("speak", "tools").compile(checkpointer=InMemorySaver())
    )
    turn = await client.run("Hi")
    assert sorted(m["content"] for m in turn.messages if m["role"] == "tool") == ["1", "fetched"]
    await assert_history_matches(client)


async def test_a_router_is_not_a_retry(client_of):
    async def work(state):
        await asyncio.gather(ScriptedModel([BROKEN]).ainvoke("Hi"), return_exceptions=True)

    builder = StateGraph(MessagesState).add_node(work).add_edge(START, "work")
    turn = await (await client_of(builder.add_conditional_edges("work", lambda _: END).compile())).run("Hi")
    assert turn.transcript == [("user", "Hi"), ("assistant", "Half an ")]


async def test_an_abandoned_attempt_gives_back_the_component_it_replaced(client_of):
    def refresh(_):
        ui.mount("chart", {"day": "today"}, id="board")
        raise ConnectionError

    def work(state):
        if len(state["messages"]) == 1:
            ui.mount("table", {"day": "yesterday"}, id="board")
        else:
            RunnableLambda(refresh).with_fallbacks([RunnableLambda(lambda _: None)]).invoke(None)

    client = await client_of(work)
    await client.run("One")
    assert summary((await client.run("Two")).messages) == [("table", {"day": "yesterday"}, "done")]
    await assert_history_matches(client)


async def test_a_placeholder_comes_back_with_its_handle(client_of):
    def fetch(_):
        RunnableLambda(lambda _: ui.mount("chart", {"step": 1}, id="board")).invoke(None)
        ui.mount("chart", {"step": 2}, id="board")
        raise ConnectionError

    def work(state):
        placeholder = ui.mount("card", {"text": "Loading"}, id="board")
        RunnableLambda(fetch).with_fallbacks([RunnableLambda(lambda _: None)]).invoke(None)
        placeholder.patch("/text", "No data")

    assert summary((await (await client_of(work)).run("Hi")).messages) == [
        ("card", {"text": "No data"}, "done")
    ]


@pytest.mark.parametrize("soft", [False, True])
async def test_rolling_back_a_component(client_of, soft):
    def work(state):
        table = ui.mount("table", {"rows": []}, id="t")
        ui.rollback(table, reason="source-changed", soft=soft)
        table.append("/rows", ["late"])

    client = await client_of(work)
    turn = await client.run("Hi")
    assert custom(turn, "agui.rollback") == [{"messageId": "t", "reason": "source-changed", "soft": soft}]
    assert summary(turn.messages) == ([("table", {"rows": []}, "superseded")] if soft else [])
    await assert_history_matches(client)


@pytest.mark.parametrize("nested", [False, True], ids=["top level", "subgraph"])
@pytest.mark.parametrize("version", VERSIONS)
async def test_a_superseded_message_stays_with_its_mark(client_of, version, nested):
    def correct(state):
        ui.rollback(state["messages"][-1].id, reason="outdated", soft=True)

    draft = speaker(ScriptedModel(["Draft"]))
    if nested:
        inner = chain(draft)

        async def draft(state):
            return await inner.ainvoke(state)

    client = await client_of(draft, correct, version=version)
    turn = await client.run("Hi")
    for messages in (turn.messages, await history(client)):
        assert messages[1]["content"] == "Draft"
        assert messages[1]["metadata"].items() >= {"status": "superseded", "reason": "outdated"}.items()


async def test_a_stored_message_that_is_retracted_never_comes_back(client_of):
    @tool
    def look() -> str:
        """Look."""
        ui.mount("card", {})
        return "seen"

    @tool
    def regret() -> str:
        """Regret."""
        ui.rollback("first")
        return "regretted"

    first = AIMessage("Looking", id="first", tool_calls=call("look").tool_calls)
    model = ScriptedModel([first, "Looked", call("regret"), "Sorry", "Again"])
    client = await client_of(agent(model, tools=[look, regret]))
    await client.run("One")
    await client.run("Two")
    turn = await client.run("Three")
    said = [content for _, content in turn.transcript]
    assert said == ["One", "Looked", "Two", "", "regretted", "Sorry", "Three", "Again"]
    assert not turn.of_type("MESSAGES_SNAPSHOT")
    assert ("ai", "Looking") in contents(model.seen[-1])
    await assert_history_matches(client)


async def test_a_message_can_be_retracted_while_it_streams(client_of):
    async def moderate(state):
        async for chunk in ScriptedModel(["Fine forbidden and more"]).astream("Hi"):
            if "forbidden" in chunk.text:
                ui.rollback(chunk.id, reason="moderated")
        return {"messages": [AIMessage("I cannot say.")]}

    turn = await (await client_of(moderate)).run("Hi")
    assert list(turn.live_text.values()) == ["Fine forbidden", "I cannot say."]
    assert turn.transcript == [("user", "Hi"), ("assistant", "I cannot say.")]


async def test_rolling_back_anything_else_only_warns(client_of, caplog):
    def work(state):
        ui.rollback("nothing")
        ui.rollback(state["messages"][0].id)

    assert (await (await client_of(work)).run("Hi")).transcript == [("user", "Hi")]
    assert caplog.text.count("is no component or assistant message") == 2
