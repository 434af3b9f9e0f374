"""Pins what runs/tap.py assumes of LangChain's private event handler."""

import asyncio

import pytest
from langchain_core.callbacks import BaseCallbackHandler, adispatch_custom_event
from langchain_core.output_parsers import StrOutputParser
from langchain_core.tracers.context import collect_runs

from agui_langgraph import Caller, GraphAdapter
from agui_langgraph.testing import ScriptedModel, collect
from agui_langgraph.upstream import tap
from tests.graphs import chain, chat
from tests.support import run_input, texts

MODEL = ScriptedModel(lambda _: "one two three", tags=["t"])


async def streaming(state):
    await MODEL.ainvoke("?")
    await adispatch_custom_event("between", 1)
    async for _ in (MODEL | StrOutputParser()).astream("?"):
        pass


def in_a_thread(state):
    MODEL.invoke("?")
    tap.post("after", 2)


async def blocking_the_loop(state):
    MODEL.invoke("?")
    tap.post("after", 3)


GRAPH = chain(streaming, in_a_thread, blocking_the_loop)


async def events(**config):
    return [
        (
            e["event"],
            e["name"],
            len(e["parent_ids"]),
            e["data"]["chunk"].content if "model_stream" in e["event"] else 0,
        )
        async for e in GRAPH.astream_events({"messages": []}, config, version="v2")
    ]


async def test_the_events_are_those_of_plain_astream_events(monkeypatch):
    plain = await events()
    built = []
    build = tap._Shortcut.send_nowait
    monkeypatch.setattr(tap._Shortcut, "send_nowait", lambda *a: (built.append(a[-1]), build(*a)))
    assert await events(callbacks=tap.Tap([])) == plain
    # The shortcut is in use: LangChain built one token's event for each of the four calls.
    assert sum(e["event"] == "on_chat_model_stream" for e in built) == 4


async def test_a_run_works_without_the_shortcut(monkeypatch):
    monkeypatch.setattr(tap, "_is_event_streamer", lambda _: False)
    run = await collect(GRAPH, "go")
    assert [message["content"] for message in run.messages[1:]] == ["one two three"] * 4


async def test_every_token_comes_out_of_the_graphs_own_astream_events(monkeypatch):
    graph = chat(ScriptedModel(["one two three"], delay=0.005))
    plain = graph.astream_events

    async def redacting(*args, **kwargs):
        async for event in plain(*args, **kwargs):
            if event["event"] != "on_chat_model_stream" or event["data"]["chunk"].content != " two":
                yield event

    monkeypatch.setattr(graph, "astream_events", redacting)
    assert list(texts((await collect(graph, "go")).events).values()) == ["one three"]


async def test_the_users_own_callbacks_see_every_token():
    tokens = []

    class Listener(BaseCallbackHandler):
        def on_llm_new_token(self, token, **kwargs):
            tokens.append(token)

    await collect(GRAPH, "go", caller=Caller(config={"callbacks": [Listener()]}))
    assert "".join(tokens) == "one two three" * 4


async def test_tracing_sees_every_token():
    with collect_runs() as tracer:
        await collect(chat(MODEL), "go")
    [model_run] = [run for run in tracer.traced_runs if run.run_type == "llm"]
    assert (
        "".join(e["kwargs"]["token"] for e in model_run.events if e["name"] == "new_token") == "one two three"
    )


@pytest.mark.parametrize("source", ["model", "custom events"])
async def test_code_that_never_awaits_does_not_starve_other_runs(source):
    other_run_ended = asyncio.Event()

    async def hog(state):
        if source == "model":
            async for _ in ScriptedModel([["x"] * 1_000_000]).astream("?"):
                if other_run_ended.is_set():
                    return
        for _ in range(1_000_000 if source != "model" else 0):
            await adispatch_custom_event("tick", 1)
            if other_run_ended.is_set():
                return
        raise AssertionError("The other run never got to end.")

    async for event in GraphAdapter(chain(hog)).stream(run_input()):
        if event.type in ("TEXT_MESSAGE_CONTENT", "CUSTOM") and not other_run_ended.is_set():
            await collect(chat(MODEL), "go")
            other_run_ended.set()
    assert event.type == "RUN_FINISHED"
