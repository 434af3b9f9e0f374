"""The front door."""

from collections.abc import AsyncGenerator, Mapping
from functools import cache, partial
from typing import Any, Unpack

from ag_ui.core import Event, RunAgentInput
from pydantic import TypeAdapter, ValidationError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response

from agui_langgraph.http.app import build_app, serve
from agui_langgraph.http.endpoints import DIALECTS, start_run
from agui_langgraph.http.playground import Playground
from agui_langgraph.log.catch_up import where_to_start
from agui_langgraph.options import Options
from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.runs.runner import Runner
from agui_langgraph.served.caller import Caller
from agui_langgraph.served.graph import Graph, ServedGraph
from agui_langgraph.served.settings import Settings


class GraphAdapter:
    """A graph, ready to serve. Make one and share it between all requests."""

    __slots__ = ("_runner",)

    def __init__(self, graph: Graph, **options: Unpack[Options]) -> None:
        settings: dict[str, Any] = dict(options)
        store, on_run_end = settings.pop("store", None), settings.pop("on_run_end", None)
        self._runner = Runner(ServedGraph(graph, Settings(**settings)), store=store, on_run_end=on_run_end)

    async def respond(
        self, request: Request, *, caller: Caller | None = None, dialect: str = "agui"
    ) -> Response:
        """Answer a POST in your own route: with a `StreamingResponse`, or with a JSON refusal.

        A `caller` takes the place of the `authenticate` option.
        """
        if dialect not in DIALECTS:
            raise ValueError(f"dialect must be one of {list(DIALECTS)}, not {dialect!r}.")
        return await serve(self._runner, partial(start_run, dialect=DIALECTS[dialect]), request, caller)

    async def stream(
        self, run_input: RunAgentInput | Mapping[str, Any], *, caller: Caller | None = None
    ) -> AsyncGenerator[Event, None]:
        """Run without HTTP. Closing the generator cancels the run. A refusal raises `RequestError`."""
        try:
            request = RunAgentInput.model_validate(run_input)
        except ValidationError as error:
            raise RequestError.invalid(error) from None
        log = await self._runner.start(request, caller or Caller())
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

    def app(self, *, playground: bool | Playground = False) -> Starlette:
        """All the routes, on the same runs as `respond` and `stream`."""
        return build_app(self._runner, Playground() if playground is True else playground or None)

    async def aclose(self) -> None:
        """End the runs in progress and close the store. An app that is not mounted does this itself."""
        await self._runner.aclose()


def create_app(
    graph: Graph, *, playground: bool | Playground = False, **options: Unpack[Options]
) -> Starlette:
    """A Starlette app that serves the graph. Run it, or mount it in Starlette or FastAPI."""
    return GraphAdapter(graph, **options).app(playground=playground)


@cache
def _events() -> TypeAdapter[Event]:
    return TypeAdapter(Event)
