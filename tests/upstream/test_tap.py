"""Pins what upstream/tap.py assumes of LangChain's private event handler."""

import asyncio
import inspect
import re

import pytest
from langchain_core.callbacks import BaseCallbackHandler, adispatch_custom_event
from langchain_core.output_parsers import StrOutputParser
from langchain_core.tracers import event_stream, memory_stream
from langchain_core.tracers.context import collect_runs

from agui_langgraph import Caller, GraphAdapter, ui
from agui_langgraph.testing import ScriptedModel, collect
from agui_langgraph.translate.replies import ReplyStream
from agui_langgraph.upstream import tap
from tests.graphs import chain, chat
from tests.support import run_input, texts

MODEL = ScriptedModel(lambda _: "one two three", tags=["t"], metadata={"m": 1})
TASK_ID = re.compile(r"[0-9a-f-]{36}")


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
    config |= {"tags": ["run"], "metadata": {"asked_by": "test"}}
    return [
        (
            sorted(e),
            e["event"],
            e["name"],
            len(e["parent_ids"]),
            sorted(e["tags"]),
            {key: TASK_ID.sub("", str(value)) for key, value in e["metadata"].items()},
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


HANDLER = event_stream._AstreamEventsCallbackHandler


def awaits_in(name):
    def change(monkeypatch):
        original = getattr(HANDLER, name)

        async def with_an_await(self, *args, **kwargs):
            await asyncio.sleep(0)
            await original(self, *args, **kwargs)

        monkeypatch.setattr(HANDLER, name, with_an_await)

    return change


def ends_its_stream_with(name):
    def change(monkeypatch):
        monkeypatch.setattr(memory_stream._SendStream, name, memory_stream._SendStream.close, raising=False)
        source = inspect.getsource(event_stream._astream_events_implementation_v2)
        changed = source.replace(
            "await event_streamer.send_stream.aclose()", f"event_streamer.send_stream.{name}()"
        )
        assert changed != source
        namespace = vars(event_stream).copy()
        exec(f"from __future__ import annotations\n{changed}", namespace)
        function = event_stream._astream_events_implementation_v2
        monkeypatch.setattr(function, "__code__", namespace[function.__name__].__code__)

    return change


def reads_from_another_field(monkeypatch):
    original = HANDLER.__init__

    def with_a_reader(self, *args, **kwargs):
        original(self, *args, **kwargs)
        self.reader = self.receive_stream

    monkeypatch.setattr(HANDLER, "__init__", with_a_reader)
    monkeypatch.setattr(HANDLER, "__aiter__", lambda self: aiter(self.reader))


CHANGES = {
    "an await for tokens": awaits_in("on_llm_new_token"),
    "an await for custom events": awaits_in("on_custom_event"),
    "close for aclose": ends_its_stream_with("close"),
    "a new method for aclose": ends_its_stream_with("shutdown"),
    "another field": reads_from_another_field,
    "inline already": lambda monkeypatch: monkeypatch.setattr(HANDLER, "run_inline", True),
}


@pytest.mark.parametrize("change", CHANGES)
async def test_a_run_streams_and_ends_when_langchain_changes_its_handler(monkeypatch, change):
    async def answer(state):
        ui.mount("card", {"title": "Tides"})
        return {"messages": [await MODEL.ainvoke("?")]}

    CHANGES[change](monkeypatch)
    # The check is made once in a process.
    monkeypatch.setattr(tap, "_is_as_assumed", tap._is_as_assumed.__wrapped__)
    tokens = []
    add = ReplyStream.add
    monkeypatch.setattr(ReplyStream, "add", lambda self, chunk: (tokens.append(chunk.text), add(self, chunk)))
    async with asyncio.timeout(20):
        run = await collect(chain(answer), "go")
    assert run.outcome == "success"
    assert list(filter(None, tokens)) == ["one", " two", " three"]
    assert [m["activityType"] for m in run.messages if m["role"] == "activity"] == ["card"]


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
