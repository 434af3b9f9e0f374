"""The Starlette app: its table of routes, each of which authenticates the caller but for `/health`."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from agui_langgraph.http import endpoints
from agui_langgraph.http.capabilities import capabilities
from agui_langgraph.http.exchange import Endpoint, Gateway
from agui_langgraph.http.playground import Playground
from agui_langgraph.http.request import json_response
from agui_langgraph.served.caller import Caller
from agui_langgraph.served.graph import ServedGraph

# A method, a path, and what answers them.
_Row = tuple[str, str, Endpoint]

_THREAD = "/threads/{thread_id:path}"
_RUN = _THREAD + "/runs/{run_id:path}"
# In the order that they are tried, since an id may hold a slash.
_ROUTES: list[_Row] = [
    ("GET", f"{_RUN}/events", endpoints.reconnect),
    ("POST", f"{_RUN}/cancel", endpoints.cancel_run),
    ("GET", f"{_THREAD}/events", endpoints.follow_thread),
    ("GET", _THREAD, endpoints.read_thread),
    ("PATCH", _THREAD, endpoints.rename_thread),
    ("DELETE", _THREAD, endpoints.delete_thread),
    ("GET", "/threads", endpoints.list_threads),
    ("DELETE", "/threads", endpoints.delete_threads),
]


def build_app(
    gateway: Gateway, playground: Playground | None, served: ServedGraph | None = None
) -> Starlette:
    """`served` is None for a replay, which has no graph."""

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        yield
        await gateway.runner.aclose()

    table: list[_Row] = [*_ROUTES, ("GET", "/capabilities", partial(_capabilities, served))]
    for page in playground.routes(served) if playground else ():
        table.append(("GET", page.path, partial(_page, page.endpoint)))
    routes = [Route(path, partial(gateway.serve, each), methods=[method]) for method, path, each in table]
    routes.append(Route("/health", partial(endpoints.health, gateway)))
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
            routes.append(Route(path, partial(gateway.serve_dialect, dialect, handler), methods=[method]))
    return routes


async def _capabilities(served: ServedGraph | None, gateway: Gateway, _: Request, caller: Caller) -> Response:
    return json_response(capabilities(served, lists_threads=gateway.conversations.can_list(caller)))


async def _page(
    endpoint: Callable[[Request], Awaitable[Response]], gateway: Gateway, request: Request, caller: Caller
) -> Response:
    return await endpoint(request)
