"""Listing, renaming and deleting threads."""

import asyncio
from contextlib import aclosing

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.types import interrupt

from agui_langgraph import Caller, GraphAdapter, RequestError, create_app
from agui_langgraph.testing import collect
from agui_langgraph.threads.directory import listing
from tests.graphs import chain
from tests.support import http_client, open_stream, post, run_input
from tests.support.services import postgres

FIRST, SECOND = Caller("first"), Caller("second")


async def answer(state):
    text = state["messages"][-1].text
    if text == "fail":
        raise ValueError
    if text == "ask":
        interrupt("Sure?")
    if text == "hang":
        await asyncio.Event().wait()
    return {"messages": [AIMessage(f"re {text}")]}


def graph_on(saver=None):
    return chain(answer, checkpointer=saver or InMemorySaver())


def authenticate(request):
    return Caller(request.headers.get("user"))


@pytest.fixture
async def http(teardown):
    return await teardown.enter_async_context(http_client(headers={"user": "first"}))


async def say(url, text, thread_id, user="first"):
    return await post(url, run_input(text, thread_id=thread_id), {"user": user})


async def pages(adapter, limit):
    found, cursor = [], None
    while True:
        page = await adapter.list_threads(caller=FIRST, limit=limit, cursor=cursor)
        found.append([thread["threadId"] for thread in page["threads"]])
        if not (cursor := page["next"]):
            return found


@pytest.fixture(params=["memory", "sqlite", "postgres"])
async def savers(request, teardown, tmp_path):
    """Two connections to one database, as two workers have."""
    if request.param == "memory":
        return [InMemorySaver()] * 2
    if request.param == "sqlite":
        kind, address = AsyncSqliteSaver, str(tmp_path / "threads.sqlite")
    else:
        kind, address = AsyncPostgresSaver, await teardown.enter_async_context(postgres())
    both = [await teardown.enter_async_context(kind.from_conn_string(address)) for _ in range(2)]
    for saver in both:
        await saver.setup()
    return both


async def test_two_workers_lose_no_entry_and_pages_keep_their_order(savers, monkeypatch):
    monkeypatch.setattr(listing, "BUCKET_SIZE", 4)
    here, there = (GraphAdapter(graph_on(saver)) for saver in savers)
    ids = [f"t{n}" for n in range(12)]
    for a, b in zip(ids[::2], ids[1::2], strict=True):
        await asyncio.gather(
            collect(here, "hi", thread_id=a, caller=FIRST), collect(there, "hi", thread_id=b, caller=FIRST)
        )
    [everything] = await pages(here, 50)
    assert sorted(everything) == sorted(ids)

    for thread_id in ("t3", "t0", "t7"):
        await collect(there, "again", thread_id=thread_id, caller=FIRST)
    await there.delete_thread("t5", caller=FIRST)
    if isinstance(savers[0], AsyncPostgresSaver):
        keys = {saved.config["configurable"]["thread_id"] async for saved in savers[0].alist(None)}
        await savers[0].aprune(list(keys))
    expected = ["t7", "t0", "t3", *(each for each in everything if each not in ("t7", "t0", "t3", "t5"))]
    assert await pages(here, 5) == [expected[:5], expected[5:10], expected[10:]]

    await collect(here, "hi", thread_id="t1", caller=SECOND)
    assert await here.delete_all_threads(caller=FIRST) == 11
    left = {saved.config["configurable"]["thread_id"] async for saved in savers[1].alist(None)}
    assert not [key for key in left if "first" in key]
    assert len((await there.list_threads(caller=SECOND))["threads"]) == 1


async def test_a_page_reads_no_more_from_a_longer_list(monkeypatch):
    monkeypatch.setattr(listing, "BUCKET_SIZE", 5)

    class Counting(InMemorySaver):
        reads = 0

        async def aget_tuple(self, config):
            self.reads += 1
            return await super().aget_tuple(config)

    saver, costs = Counting(), []
    adapter = GraphAdapter(graph_on(saver))
    for batch in (range(10), range(10, 60)):
        for n in batch:
            await collect(adapter, "hi", thread_id=f"t{n}", caller=FIRST)
        saver.reads = 0
        await adapter.list_threads(caller=FIRST, limit=3)
        costs.append(saver.reads)
    assert costs[0] == costs[1] > 0


async def test_titles_times_and_statuses(workers, http):
    here, there = await workers(graph_on(), authenticate=authenticate)
    for thread_id, text in (("a", " Tides\r\n at\x00Cork " + "x" * 500), ("b", "fail"), ("c", "ask")):
        await say(here, text, thread_id)
    await post(here, run_input(None, thread_id="a"), {"user": "first"})  # a look is no activity
    async with open_stream(here, run_input("hang", thread_id="d"), {"user": "first"}):
        renamed = await http.patch(f"{there}threads/d", json={"title": " <b>Slow</b>\n"})
        threads = (await http.get(f"{there}threads")).json()["threads"]
    assert renamed.json() == {"threadId": "d", "title": "<b>Slow</b>"}
    assert [(t["threadId"], t["title"], t["status"]) for t in threads] == [
        ("d", "<b>Slow</b>", "running"),
        ("c", "ask", "waiting"),
        ("b", "fail", "failed"),
        ("a", f"Tides at Cork {'x' * 65}…", "idle"),
    ]
    assert threads[3]["createdAt"] <= threads[3]["updatedAt"] <= threads[2]["createdAt"]
    await say(here, "next", "d")
    assert (await http.get(f"{there}threads/d")).json()["title"] == "<b>Slow</b>"


async def test_delete_stops_the_run_and_nothing_brings_the_thread_back(workers, http, connect):
    saver = InMemorySaver()
    here, there = await workers(graph_on(saver), authenticate=authenticate)
    tab = await connect(here, thread_id="t", headers={"user": "first"})
    first = await tab.run("SECRET")
    async with open_stream(here, run_input("hang", thread_id="t"), {"user": "first"}) as running:
        assert (await http.delete(f"{there}threads/t")).status_code == 200
        assert (await running.finish())[-1]["outcome"] == {"type": "cancelled"}

    stale = run_input("more", thread_id="t", messages=first.messages)
    for url in (here, there):
        assert (await http.get(f"{url}threads/t/runs/{first.request['runId']}/events")).status_code == 410
        for refused in (
            await http.post(url, json=stale),
            await http.post(url, json=run_input("more", thread_id="t", state={"_agui": "seen"})),
            await http.get(f"{url}threads/t"),
            await http.get(f"{url}threads/t/events"),
            await http.patch(f"{url}threads/t", json={"title": "x"}),
        ):
            assert (refused.status_code, refused.json()["code"]) == (410, "thread_deleted")
    assert (await http.get(f"{here}threads")).json() == {"threads": [], "next": None}
    assert "SECRET" not in repr((saver.storage, saver.writes, saver.blobs))

    await say(here, "anew", "t")
    thread = (await http.get(f"{there}threads/t")).json()
    assert (thread["title"], [m["content"] for m in thread["messages"]]) == ("anew", ["anew", "re anew"])


async def test_no_caller_reaches_anothers_thread(serve, http):
    url = await serve(create_app(graph_on(), authenticate=authenticate))
    await say(url, "mine", "t")
    for other in ({"user": "second"}, {}):
        async with http_client(headers=other) as intruder:
            for thread_id in ("t", "agui:first:t", "agui:list.1/first"):
                assert (await intruder.get(f"{url}threads/{thread_id}")).json()["messages"] == []
                assert (
                    await intruder.patch(f"{url}threads/{thread_id}", json={"title": "x"})
                ).status_code == 404
                await intruder.delete(f"{url}threads/{thread_id}")
            for method in ("GET", "DELETE"):
                whole = await intruder.request(method, f"{url}threads")
                assert (whole.status_code, "mine" in whole.text) == (200 if other else 403, False)
    assert [thread["title"] for thread in (await http.get(f"{url}threads")).json()["threads"]] == ["mine"]
    assert len((await http.get(f"{url}threads/t")).json()["messages"]) == 2


async def test_bad_input_gets_a_coded_refusal(serve, http):
    url = await serve(create_app(graph_on(), single_user=True))
    await say(url, "hi", "t")
    for body in ({}, {"title": 5}, {"title": " \n"}, {"title": "x" * 201}, []):
        assert (await http.patch(f"{url}threads/t", json=body)).json()["code"] == "invalid_title"
    for query in ("limit=0", "limit=201", "limit=x", "cursor=1.2", "cursor=%00"):
        refused = await http.get(f"{url}threads?{query}")
        assert (refused.status_code, refused.json()["field"]) == (422, query.partition("=")[0])
    assert (await http.delete(f"{url}threads/")).status_code == 422
    assert [thread["title"] for thread in (await http.get(f"{url}threads")).json()["threads"]] == ["hi"]
    with pytest.raises(RequestError, match="checkpointer"):
        await GraphAdapter(chain(answer)).list_threads(caller=FIRST)


async def test_threads_made_elsewhere_join_the_list_and_leave_it():
    graph = graph_on()
    adapter = GraphAdapter(graph)
    for thread_id in ("read", "continued", "untouched"):
        config = {"configurable": {"thread_id": FIRST.thread_key(thread_id)}}
        await graph.ainvoke({"messages": [f"about {thread_id}"]}, config)
    await adapter.read_thread("read", caller=FIRST)
    await collect(adapter, "more", thread_id="continued", caller=FIRST)
    assert await adapter.list_stored_threads() == 1
    threads = (await adapter.list_threads(caller=FIRST))["threads"]
    assert [thread["title"] for thread in threads] == ["about untouched", "about continued", "about read"]

    await graph.checkpointer.adelete_thread(FIRST.thread_key("read"))
    assert await pages(adapter, 5) == [["untouched", "continued"]]


async def test_a_run_that_the_server_starts_is_followed_and_listed():
    adapter = GraphAdapter(graph_on())
    async with aclosing(adapter.follow("t", caller=FIRST)) as followed:
        first = asyncio.ensure_future(anext(followed))
        await asyncio.sleep(0)
        await adapter.start(run_input("job", thread_id="t"), caller=FIRST)
        events = [await first]
        while events[-1].type != "RUN_FINISHED":
            events.append(await anext(followed))
    assert [event.delta for event in events if event.type == "TEXT_MESSAGE_CONTENT"] == ["re job"]
    assert await pages(adapter, 5) == [["t"]]


async def test_a_read_while_a_turn_is_being_planned_has_its_message():
    class Slow(InMemorySaver):
        writing, may_write = asyncio.Event(), asyncio.Event()

        async def aput(self, *arguments):
            self.writing.set()
            await self.may_write.wait()
            return await super().aput(*arguments)

        async def aget_tuple(self, config):
            found = await super().aget_tuple(config)
            if self.writing.is_set() and config["configurable"].get("checkpoint_ns") != "":
                asyncio.get_running_loop().call_later(0.02, self.may_write.set)
            return found

    saver = Slow()
    adapter = GraphAdapter(graph_on(saver))
    starting = asyncio.create_task(adapter.start(run_input("hang", thread_id="t", run_id="r")))
    await saver.writing.wait()
    thread = await adapter.read_thread("t")
    assert (thread["activeRun"], [m["content"] for m in thread["messages"]]) == ({"runId": "r"}, ["hang"])
    await starting
    await adapter.aclose()


async def test_copilotkits_copies_for_suggestions_are_not_kept():
    graph = graph_on()
    adapter = GraphAdapter(graph)
    suggest = {"toolChoice": {"type": "function", "function": {"name": "copilotkitSuggest"}}}
    chat = await collect(adapter, "hi", thread_id="chat", caller=FIRST)
    for thread_id in ("copy", "chat"):
        run = await collect(
            adapter, "ideas", after=chat, thread_id=thread_id, caller=FIRST, forwarded_props=suggest
        )
        assert run.messages[-1]["content"] == "re ideas"
    assert await pages(adapter, 5) == [["chat"]]
    assert (await adapter.read_thread("copy", caller=FIRST))["messages"] == []
    assert len((await adapter.read_thread("chat", caller=FIRST))["messages"]) == 4
