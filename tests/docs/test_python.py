"""Every Python block runs, page by page. Each app that one makes serves a turn, and each node runs in one."""

import asyncio
import inspect

import pytest
from fastapi import FastAPI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState
from starlette.applications import Starlette

from agui_langgraph import Caller, GraphAdapter
from agui_langgraph.testing import ScriptedModel, collect
from tests.graphs import chain, chat, speaker
from tests.support import assert_legal, eventually, post, run_input, serving, texts
from tests.support.manual import PAGES, snippets
from tests.support.services import RedisServer

SIGNED_IN = {"cookie": "session=a-session-token"}
# Where to post, in the examples that have a route or a mount of their own.
ROUTES = {"/chat": "chat", "/agent": "agent/"}


class Kitchen(MessagesState):
    recipe: dict
    steps: list


def given():
    """The names that the docs take for granted."""
    model = ScriptedModel(lambda _: "Hello")
    return {"__name__": __name__, "model": model, "graph": chat(model, checkpointer=InMemorySaver())}


async def run_block(source, page, namespace):
    """What the block has newly bound. It runs in a thread, since it may call `asyncio.run`."""
    before = dict(namespace)
    await asyncio.to_thread(exec, compile(source, page, "exec"), namespace)
    return [value for name, value in namespace.items() if value is not before.get(name)]


async def assert_serves(app):
    async def signed_in(scope, receive, send):
        await app({**scope, "state": {"user_id": "user-1"}}, receive, send)

    path = next((ROUTES[route.path] for route in app.routes if route.path in ROUTES), "")
    async with serving(signed_in) as url:
        events = await post(url + path, run_input(), SIGNED_IN)
    assert_legal(events)
    assert events[-1]["outcome"] == {"type": "success"}


@pytest.mark.parametrize("page", [page for page in PAGES if snippets(page, "python")])
async def test_python_blocks(page, teardown, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    namespace = given()
    for source in snippets(page, "python"):
        if "RedisStore(" in source:
            redis = await teardown.enter_async_context(RedisServer())
            source = source.replace(":6379", f":{redis.port}")
        for value in await run_block(source, page, namespace):
            if isinstance(value, Starlette):
                await assert_serves(value)
            elif inspect.isfunction(value) and list(inspect.signature(value).parameters) == ["state"]:
                run = await collect(chain(speaker(namespace["model"]), value), "Hi")
                assert run.outcome == "success", value.__name__


async def test_the_webhook_adds_a_turn():
    namespace = given()
    for source in snippets("conversations.md", "python"):
        await run_block(source, "conversations.md", namespace)
    namespace["adapter"] = adapter = GraphAdapter(namespace["graph"])

    await namespace["on_parcel_delivered"]("user-1", "t1")

    async def is_answered():
        thread = await adapter.read_thread("t1", caller=Caller("user-1"))
        return [message["content"] for message in thread["messages"]] == ["The parcel has arrived.", "Hello"]

    await eventually(is_answered)
    await adapter.aclose()


async def test_the_migrations_new_lines(serve):
    [diff] = snippets("migration.md", "diff")
    source = "\n".join(line[1:] for line in diff.splitlines() if line.startswith("+"))
    model = ScriptedModel(["Hello"])
    graph = chain(speaker(model), state=Kitchen)
    namespace = {"graph": graph, "api": FastAPI()}
    await run_block(source, "migration.md", namespace)
    events = await post(f"{await serve(namespace['api'])}agent/", run_input())
    assert list(texts(events).values()) == ["Hello"]
