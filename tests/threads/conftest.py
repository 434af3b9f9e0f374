"""Each flow runs on the in-memory checkpointer, and on SQLite with a restart before every turn."""

import asyncio
from contextlib import AsyncExitStack
from urllib.parse import quote

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from agui_langgraph import create_app
from tests.support import Client, eventually, http_client, serving
from tests.support.services import postgres


class Site:
    """A served graph, and the browser tab that talks to it."""

    def __init__(self, graph, options, open_saver, teardown):
        self._template, self._options, self._open_saver = graph, options, open_saver
        self._teardown, self._server = teardown, AsyncExitStack()
        teardown.push_async_callback(self._server.aclose)
        self.url = None
        self.thread_id = "thread"
        self.client = self.new_tab()

    async def restart(self):
        if self.url and not self._open_saver:
            return
        await self._server.aclose()
        saver = InMemorySaver()
        if self._open_saver:
            saver = await self._server.enter_async_context(self._open_saver())
        self.graph = self._template.copy({"checkpointer": saver})
        self.url = await self._server.enter_async_context(serving(create_app(self.graph, **self._options)))

    def new_tab(self, **options):
        client = Client(self.url, thread_id=self.thread_id, **options)
        self._teardown.push_async_callback(client.close)
        return client

    def copy_tab(self, **options):
        client = self.client
        return self.new_tab(messages=client.messages, state=client.state, bookmark=client.bookmark, **options)

    async def run(self, text=None, *, tab=None, **parameters):
        await self.restart()
        tab = tab or self.client
        tab.url = self.url
        turn = await tab.run(text, **parameters)
        if "abort_after" in parameters:
            await eventually(self._is_idle)
        return turn

    async def refused(self, text=None, **parameters):
        """The JSON body of the refusal. The tab keeps the messages it had."""
        tab = self.copy_tab()
        turn = await self.run(text, tab=tab, check=False, **parameters)
        assert 400 <= turn.error["status"] < 500
        return turn.error["body"]

    async def thread(self, **query):
        async with http_client() as http:
            reply = await http.get(f"{self.url}threads/{quote(self.thread_id)}", params=query or None)
        thread = reply.raise_for_status().json()
        thread["state"].pop("_agui", None)
        return thread

    async def values(self):
        return (await self.graph.aget_state(self.config)).values

    @property
    def config(self):
        return {"configurable": {"thread_id": self.thread_id}}

    async def _is_idle(self):
        return not (await self.thread())["activeRun"]


@pytest.fixture(params=["memory", "sqlite"])
def open_saver(request, tmp_path):
    if request.param == "sqlite":
        return lambda: AsyncSqliteSaver.from_conn_string(str(tmp_path / "threads.db"))
    return None


@pytest.fixture
def site(open_saver, teardown):
    async def site(graph, **options):
        opened = Site(graph, options, open_saver, teardown)
        await opened.restart()
        return opened

    return site


@pytest.fixture(scope="session")
def database():
    """One Postgres server for all these tests. Each uses threads of its own."""
    with asyncio.Runner() as runner:
        server = postgres()
        yield runner.run(server.__aenter__())
        runner.run(server.__aexit__(None, None, None))


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def saver_source(request):
    if request.param == "postgres":
        return AsyncPostgresSaver.from_conn_string(request.getfixturevalue("database"))
    return AsyncSqliteSaver.from_conn_string(":memory:") if request.param == "sqlite" else InMemorySaver()


@pytest.fixture
async def any_saver(saver_source):
    async with saver_source as saver:
        if hasattr(saver, "setup"):
            await saver.setup()
        yield saver
