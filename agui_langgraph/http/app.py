"""The routes."""

import gc
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from agui_langgraph.http import endpoints
from agui_langgraph.http.capabilities import capabilities
from agui_langgraph.http.playground import Playground
from agui_langgraph.http.request import identify, json_response
from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.runs.runner import Runner
from agui_langgraph.served.caller import Caller

Endpoint = Callable[[Runner, Request, Caller], Awaitable[Response]]


async def serve(
    runner: Runner, endpoint: Endpoint, request: Request, caller: Caller | None = None
) -> Response:
    """Authenticate, then answer or refuse."""
    try:
        return await endpoint(runner, request, caller or await identify(request, runner.served.settings))
    except RequestError as error:
        return json_response(error.body(), error.status)


def build_app(runner: Runner, playground: Playground | None) -> Starlette:
    def guarded(method: str, path: str, endpoint: Endpoint) -> Route:
        return Route(path, partial(serve, runner, endpoint), methods=[method])

    def start(path: str, dialect: str) -> Route:
        return guarded("POST", path, partial(endpoints.start_run, dialect=endpoints.DIALECTS[dialect]))

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        # Streaming sets off full collections, and each would stop every stream to walk all that is imported.
        # Only an app that is the whole server gets lifespan events.
        gc.freeze()
        try:
            yield
        finally:
            gc.unfreeze()
        await runner.aclose()

    run = "/threads/{thread_id:path}/runs/{run_id:path}"
    routes = [
        start("/", "agui"),
        start("/ai-sdk", "ai-sdk"),
        start("/simple", "simple"),
        guarded("GET", "/ai-sdk/{thread_id:path}/stream", endpoints.resume_chat),
        guarded("GET", f"{run}/events", endpoints.follow_run),
        guarded("POST", f"{run}/cancel", endpoints.cancel_run),
        guarded("GET", "/threads/{thread_id:path}", endpoints.read_thread),
        guarded("GET", "/capabilities", _capabilities),
        Route("/health", _health),
    ]
    for page in playground.routes() if playground else ():
        routes.append(guarded("GET", page.path, partial(_page, page.endpoint)))
    return Starlette(routes=routes, lifespan=lifespan)


async def _capabilities(runner: Runner, request: Request, caller: Caller) -> Response:
    return json_response(capabilities(runner.served))


async def _page(
    endpoint: Callable[[Request], Awaitable[Response]], runner: Runner, request: Request, _: Caller
) -> Response:
    return await endpoint(request)


async def _health(request: Request) -> Response:
    return json_response({"status": "ok"})
