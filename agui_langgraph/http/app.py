"""The routes."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from agui_langgraph.http import endpoints, run_routes
from agui_langgraph.http.capabilities import capabilities
from agui_langgraph.http.exchange import Gateway
from agui_langgraph.http.playground import Playground
from agui_langgraph.http.request import identify, json_response
from agui_langgraph.http.shutdown import drain_on_exit
from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.runs.runner import Runner
from agui_langgraph.served.caller import Caller

Endpoint = Callable[[Request, Caller], Awaitable[Response]]


async def serve(
    runner: Runner, endpoint: Callable[..., Awaitable[Response]], request: Request, caller: Caller | None
) -> Response:
    """Goes once `GraphAdapter` has a `Gateway`."""
    return await _serve(runner, partial(endpoint, runner), request, caller)


async def _serve(
    runner: Runner, endpoint: Endpoint, request: Request, caller: Caller | None = None
) -> Response:
    """Authenticate, then answer or refuse."""
    try:
        drain_on_exit(runner, request.scope)
        return await endpoint(request, caller or await identify(request, runner.settings))
    except RequestError as error:
        return json_response(error.body(), error.status)


def build_app(runner: Runner, playground: Playground | None, gateway: Gateway | None = None) -> Starlette:
    """Without a `gateway`, the app speaks the built-in dialects."""
    gateway = gateway or Gateway(runner)

    def guarded(method: str, path: str, endpoint: Endpoint) -> Route:
        return Route(path, partial(_serve, runner, endpoint), methods=[method])

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        yield
        await runner.aclose()

    run = "/threads/{thread_id:path}/runs/{run_id:path}"
    routes = [
        guarded("GET", f"{run}/events", partial(endpoints.follow_run, gateway)),
        guarded("POST", f"{run}/cancel", partial(endpoints.cancel_run, runner)),
        guarded("GET", "/threads/{thread_id:path}/events", partial(endpoints.follow_thread, gateway)),
        guarded("GET", "/threads/{thread_id:path}", partial(endpoints.read_thread, gateway)),
        guarded("GET", "/capabilities", partial(_capabilities, runner)),
        Route("/health", partial(run_routes.health, runner)),
    ]
    for page in playground.routes(runner.served) if playground else ():
        routes.append(guarded("GET", page.path, partial(_page, page.endpoint)))
    return Starlette(routes=_dialect_routes(gateway, routes) + routes, lifespan=lifespan)


def _dialect_routes(gateway: Gateway, others: list[Route]) -> list[Route]:
    taken = {(method, route.path) for route in others for method in route.methods or ()}
    routes = []
    for dialect in gateway.dialects.values():
        for address, handler in dialect.routes().items():
            method, _, path = address.partition(" ")
            if (method, path) in taken:
                raise ValueError(f"The route {address!r} of dialect {dialect.name!r} is taken.")
            taken.add((method, path))
            routes.append(Route(path, partial(gateway.answer, dialect, handler), methods=[method]))
    return routes


async def _capabilities(runner: Runner, request: Request, caller: Caller) -> Response:
    return json_response(capabilities(runner.served))


async def _page(endpoint: Callable[[Request], Awaitable[Response]], request: Request, _: Caller) -> Response:
    return await endpoint(request)
