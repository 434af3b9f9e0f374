"""`DELETE /threads` reaches threads that never joined the list, and only the caller's own."""

import gzip

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from agui_langgraph import Caller, create_app
from agui_langgraph.testing import ScriptedModel
from agui_langgraph.upstream import checkpoints
from tests.graphs import chat
from tests.support import ROOT, post, run_input
from tests.support.services import postgres
from tests.support.streams import ask


@pytest.fixture(params=["memory", "sqlite", "postgres"])
async def graph(request, teardown, monkeypatch):
    monkeypatch.setattr(checkpoints, "_LISTED_AT_ONCE", 2)  # so that the search takes several pages
    if request.param == "postgres":
        source = AsyncPostgresSaver.from_conn_string(await teardown.enter_async_context(postgres()))
        await (saver := await teardown.enter_async_context(source)).setup()
    else:
        source = (
            AsyncSqliteSaver.from_conn_string(":memory:") if request.param == "sqlite" else InMemorySaver()
        )
        saver = await teardown.enter_async_context(source)
    return chat(ScriptedModel(lambda messages: "Hi"), checkpointer=saver)


async def run_without_a_list(graph, key):
    await graph.ainvoke({"messages": ["Hello"]}, {"configurable": {"thread_id": key}})


async def keys_with_messages(graph):
    stored = [saved async for saved in graph.checkpointer.alist(None)]
    return {each.config["configurable"]["thread_id"] for each in stored if each.checkpoint["channel_values"]}


async def test_a_callers_unlisted_threads_go_too(serve, graph):
    url = await serve(create_app(graph, authenticate=lambda request: Caller(request.headers["user"])))
    for key in (Caller("ann").thread_key("old"), Caller("ann:2").thread_key("old"), "old"):
        await run_without_a_list(graph, key)
    await post(url, run_input(thread_id="new"), {"user": "ann"})

    for count in (2, 0):
        response = await ask(f"{url}threads", method="DELETE", headers={"user": "ann"})
        assert response.json() == {"deleted": count}
    assert await keys_with_messages(graph) == {Caller("ann:2").thread_key("old"), "old"}

    await ask(f"{url}threads", method="DELETE", headers={"user": "ann:2"})
    assert await keys_with_messages(graph) == {"old"}


async def test_a_single_user_loses_what_was_served_but_not_another_programs_threads(serve, graph):
    await post(await serve(create_app(graph)), run_input(thread_id="served"))
    await run_without_a_list(graph, "another program's")
    url = await serve(create_app(graph, single_user=True))

    assert (await ask(f"{url}threads", method="DELETE")).json() == {"deleted": 1}
    assert await keys_with_messages(graph) == {"another program's"}


async def test_what_the_first_release_stored_goes(serve):
    dump = gzip.decompress((ROOT / "tests/threads/version1.sql.gz").read_bytes())
    async with AsyncSqliteSaver.from_conn_string(":memory:") as saver:
        await saver.conn.executescript(dump.decode())
        graph = chat(ScriptedModel([]), checkpointer=saver)
        stored = await keys_with_messages(graph)
        response = await ask(f"{await serve(create_app(graph, single_user=True))}threads", method="DELETE")
        assert response.json()["deleted"] == len(stored) > 1
        assert await keys_with_messages(graph) == set()
