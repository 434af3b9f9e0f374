"""The front door. It puts the layers together for one graph, and each method hands on to one of them."""

from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from functools import cache
from typing import Any, Unpack

from ag_ui.core import Event, RunAgentInput
from pydantic import TypeAdapter
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response

from agui_langgraph.http.app import build_app
from agui_langgraph.http.exchange import Gateway
from agui_langgraph.http.playground import Playground
from agui_langgraph.http.shape import checked_run_input
from agui_langgraph.http.shutdown import drain_on_exit
from agui_langgraph.log.catch_up import where_to_start
from agui_langgraph.options import Options
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.runs import following
from agui_langgraph.runs.conversations import Conversations
from agui_langgraph.runs.listed_source import ListedSource
from agui_langgraph.runs.runner import Runner
from agui_langgraph.runs.source import GraphSource
from agui_langgraph.served.caller import Caller
from agui_langgraph.served.graph import Graph, ServedGraph
from agui_langgraph.served.settings import Settings
from agui_langgraph.threads.directory.directory import Directory

RunInput = RunAgentInput | Mapping[str, Any]


class GraphAdapter:
    """A graph, ready to serve. Make one and share it between all requests.

    A `caller` scopes threads, as the one that `authenticate` returns does. Every method but `respond` raises
    `RequestError` for a refusal.
    """

    __slots__ = ("_conversations", "_gateway", "_runner", "_served")

    def __init__(self, graph: Graph, **options: Unpack[Options]) -> None:
        settings: dict[str, Any] = dict(options)
        store, on_run_end = settings.pop("store", None), settings.pop("on_run_end", None)
        dialects = settings.pop("dialects", None) or ()
        self._served = served = ServedGraph(graph, Settings(**settings))
        saver = served.checkpointer
        directory = Directory(saver, single_user=served.settings.single_user) if saver else None
        source = ListedSource(served, directory) if directory else GraphSource(served)
        self._runner = Runner(source, store=store, on_run_end=on_run_end)
        self._conversations = Conversations(self._runner, directory)
        self._gateway = Gateway(self._runner, dialects, conversations=self._conversations)

    def app(self, *, playground: bool | Playground = False) -> Starlette:
        """All the routes, on the same runs and threads as the other methods."""
        page = Playground() if playground is True else playground or None
        return build_app(self._gateway, page, self._served)

    async def aclose(self) -> None:
        """End the runs in progress and close the store. An app that is not mounted does this itself."""
        await self._runner.aclose()

    # Runs

    async def respond(
        self, request: Request, *, caller: Caller | None = None, dialect: str = "agui"
    ) -> Response:
        """Answer a POST in your own route: with a `StreamingResponse`, or with a JSON refusal."""
        return await self._gateway.respond(request, dialect, caller)

    async def stream(
        self, run_input: RunInput, *, caller: Caller | None = None
    ) -> AsyncGenerator[Event, None]:
        """Run without HTTP. Closing the generator cancels the run."""
        log = await self._runner.start(self._admitted(run_input), caller or Caller())
        start = where_to_start(log, 0)
        reader = log.read(start.after, patient=True)
        try:
            for event in start.snapshot:
                yield _events().validate_python(event)
            while not reader.is_done:
                for entry in reader.take():
                    yield _events().validate_json(entry.json)
                await reader.more()
        finally:
            reader.close()
            await self._runner.stopped(log)

    async def start(self, run_input: RunInput, *, caller: Caller | None = None) -> None:
        """Start a run that needs no reader, and return once it is accepted. The thread's followers see it."""
        await self._runner.start(self._admitted(run_input), caller or Caller(), unattended=True)

    async def follow(self, thread_id: str, *, caller: Caller | None = None) -> AsyncGenerator[Event, None]:
        """Each run of the thread as it happens, until the thread is deleted or the worker shuts down."""
        drain_on_exit(self._runner)
        async with aclosing(following.follow(self._runner, caller or Caller(), thread_id)) as events:
            async for json in events:
                yield _events().validate_json(json)

    # Threads

    async def read_thread(
        self,
        thread_id: str,
        *,
        caller: Caller | None = None,
        branch: str | None = None,
        limit: int | None = None,
        cursor: str | None = None,
        dialect: str = "agui",
    ) -> Json:
        """What `GET /threads/{id}` answers. `limit` counts turns from the end."""
        chosen = self._gateway.dialect_named(dialect)
        page = {"branch": branch, "limit": limit, "cursor": cursor}
        thread = await self._conversations.read(caller or Caller(), thread_id, **page)
        return chosen.history(thread, self._served.settings, is_last_page=not cursor)

    async def list_threads(
        self, *, caller: Caller | None = None, limit: int | None = None, cursor: str | None = None
    ) -> Json:
        """A page of the caller's threads, newest activity first: `{"threads": [...], "next": cursor}`."""
        return await self._conversations.page(caller or Caller(), limit=limit, cursor=cursor)

    async def rename_thread(self, thread_id: str, title: str, *, caller: Caller | None = None) -> None:
        await self._conversations.rename(caller or Caller(), thread_id, title)

    async def delete_thread(self, thread_id: str, *, caller: Caller | None = None) -> None:
        """Stop the thread's run, and remove its checkpoints, history, list entry and run logs."""
        await self._conversations.delete(caller or Caller(), thread_id)

    async def delete_all_threads(self, *, caller: Caller | None = None) -> int:
        """Delete all of the caller's threads, and their list. Returns how many there were."""
        return await self._conversations.delete_all(caller or Caller())

    async def list_stored_threads(self) -> int:
        """Put threads that were made without this release on their callers' lists, and return how many.

        It searches the whole checkpointer, so call it once, from a script.
        """
        return await self._conversations.list_stored()

    def _admitted(self, run_input: RunInput) -> RunAgentInput:
        drain_on_exit(self._runner)
        return checked_run_input(run_input, self._runner.limits)


def create_app(
    graph: Graph, *, playground: bool | Playground = False, **options: Unpack[Options]
) -> Starlette:
    """A Starlette app that serves the graph. Run it, or mount it in Starlette or FastAPI."""
    return GraphAdapter(graph, **options).app(playground=playground)


@cache
def _events() -> TypeAdapter[Event]:
    return TypeAdapter(Event)
