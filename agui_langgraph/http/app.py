"""The Starlette app: its table of routes, each of which authenticates the caller but for `/health`."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from agui_langgraph.http import endpoints, thread_routes
from agui_langgraph.http.capabilities import capabilities
from agui_langgraph.http.exchange import Gateway
from agui_langgraph.http.playground import Playground
from agui_langgraph.http.request import identify, json_response
from agui_langgraph.http.shutdown import drain_on_exit
from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.runs.conversations import Conversations
from agui_langgraph.runs.runner import Runner
from agui_langgraph.served.caller import Caller
from agui_langgraph.served.graph import ServedGraph

Endpoint = Callable[[Request, Caller], Awaitable[Response]]


async def _serve(runner: Runner, endpoint: Endpoint, request: Request) -> Response:
    """Authenticate, then answer or refuse."""
    try:
        drain_on_exit(runner, request.scope)
        return await endpoint(request, await identify(request, runner.settings))
    except RequestError as error:
        return json_response(error.body(), error.status)


def build_app(
    gateway: Gateway, playground: Playground | None, served: ServedGraph | None = None
) -> Starlette:
    """`served` is None for a replay, which has no graph."""
    runner, conversations = gateway.runner, gateway.conversations

    def guarded(method: str, path: str, endpoint: Endpoint) -> Route:
        return Route(path, partial(_serve, runner, endpoint), methods=[method])

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        yield
        await runner.aclose()

    thread = "/threads/{thread_id:path}"
    run = thread + "/runs/{run_id:path}"
    routes = [
        guarded("GET", f"{run}/events", partial(endpoints.reconnect, gateway)),
        guarded("POST", f"{run}/cancel", partial(endpoints.cancel_run, runner)),
        guarded("GET", f"{thread}/events", partial(endpoints.follow_thread, gateway)),
        guarded("GET", thread, partial(endpoints.read_thread, gateway)),
        guarded("PATCH", thread, partial(thread_routes.rename_thread, conversations, runner.limits)),
        guarded("DELETE", thread, partial(thread_routes.delete_thread, conversations)),
        guarded("GET", "/threads", partial(thread_routes.list_threads, conversations)),
        guarded("DELETE", "/threads", partial(thread_routes.delete_threads, conversations)),
        guarded("GET", "/capabilities", partial(_capabilities, served, conversations)),
        Route("/health", partial(endpoints.health, runner)),
    ]
    for page in playground.routes(served) if playground else ():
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


async def _capabilities(
    served: ServedGraph | None, conversations: Conversations, request: Request, caller: Caller
) -> Response:
    return json_response(capabilities(served, lists_threads=conversations.can_list(caller)))


async def _page(endpoint: Callable[[Request], Awaitable[Response]], request: Request, _: Caller) -> Response:
    return await endpoint(request)
