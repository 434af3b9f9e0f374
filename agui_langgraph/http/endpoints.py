"""The routes of no one dialect: those of threads and of runs, and health."""

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from agui_langgraph.dialects.base import Dialect
from agui_langgraph.http.exchange import Gateway, HttpExchange
from agui_langgraph.http.request import json_response, positive_integer, read_json
from agui_langgraph.http.response import ThreadStream
from agui_langgraph.log.catch_up import expired
from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.runs.following import Follower
from agui_langgraph.runs.runner import Runner
from agui_langgraph.served.caller import Caller


async def list_threads(gateway: Gateway, request: Request, caller: Caller) -> Response:
    limit, cursor = positive_integer(request, "limit"), request.query_params.get("cursor", "").strip()
    return json_response(await gateway.conversations.page(caller, limit=limit, cursor=cursor))


async def rename_thread(gateway: Gateway, request: Request, caller: Caller) -> Response:
    body = await read_json(request, gateway.runner.limits)
    title = body.get("title") if isinstance(body, dict) else None
    return json_response(await gateway.conversations.rename(caller, request.path_params["thread_id"], title))


async def delete_thread(gateway: Gateway, request: Request, caller: Caller) -> Response:
    await gateway.conversations.delete(caller, request.path_params["thread_id"])
    return json_response({"threadId": request.path_params["thread_id"], "deleted": True})


async def delete_threads(gateway: Gateway, request: Request, caller: Caller) -> Response:
    return json_response({"deleted": await gateway.conversations.delete_all(caller)})


async def read_thread(gateway: Gateway, request: Request, caller: Caller) -> Response:
    runner, query = gateway.runner, request.query_params
    dialect = _asked_dialect(request, gateway.dialects)
    cursor = query.get("cursor") or None
    page = {
        "branch": query.get("branch") or None,
        "limit": positive_integer(request, "limit"),
        "cursor": cursor,
    }
    thread = await gateway.conversations.read(caller, request.path_params["thread_id"], **page)
    # In a worker thread, since rewriting a long conversation would hold up every stream.
    return json_response(
        await run_in_threadpool(dialect.history, thread, runner.settings, is_last_page=cursor is None)
    )


async def follow_thread(gateway: Gateway, request: Request, caller: Caller) -> Response:
    # Routes are matched on the decoded path, where a thread whose id ends in "/events" looks like this one.
    if request.scope.get("raw_path", b"").lower().endswith(b"%2fevents"):
        request.path_params["thread_id"] += "/events"
        return await read_thread(gateway, request, caller)
    feed = await gateway.runner.follow(caller, request.path_params["thread_id"])
    return ThreadStream(Follower(feed, gateway.runner.limits.heartbeat))


async def reconnect(gateway: Gateway, request: Request, caller: Caller) -> Response:
    last_seen = request.headers.get("last-event-id", "").strip() or "0"
    if not last_seen.isdecimal() or len(last_seen) > 18:
        raise RequestError.bad_field("Last-Event-ID", "must be a sequence number.")
    dialect = _asked_dialect(
        request, {name: each for name, each in gateway.dialects.items() if each.numbered}
    )
    log = await gateway.runner.store.find(*_run_address(gateway.runner, request, caller))
    if log is None:
        raise expired()
    return HttpExchange(gateway, dialect, request, caller).reconnect(log, int(last_seen))


async def cancel_run(gateway: Gateway, request: Request, caller: Caller) -> Response:
    runner = gateway.runner
    return json_response({"wasRunning": await runner.store.cancel(*_run_address(runner, request, caller))})


async def health(gateway: Gateway, request: Request) -> Response:
    if gateway.runner.is_draining:
        return json_response({"status": "draining"}, 503)
    return json_response({"status": "ok"})


def _asked_dialect(request: Request, offered: dict[str, Dialect]) -> Dialect:
    dialect = offered.get(request.query_params.get("dialect") or "agui")
    if dialect is None:
        raise RequestError.bad_field("dialect", f"must be {' or '.join(offered)}.")
    return dialect


def _run_address(runner: Runner, request: Request, caller: Caller) -> tuple[str, str]:
    thread_id, run_id = request.path_params["thread_id"], request.path_params["run_id"]
    runner.check_ids(threadId=thread_id, runId=run_id)
    return caller.thread_key(thread_id), run_id
