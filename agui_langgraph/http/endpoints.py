"""What each route does, given a caller."""

from dataclasses import replace

from pydantic import ValidationError
from starlette.requests import Request
from starlette.responses import Response

from agui_langgraph.dialects.agui import AgUi
from agui_langgraph.dialects.base import Dialect
from agui_langgraph.errors import RequestError
from agui_langgraph.http.framing import negotiate
from agui_langgraph.http.request import json_response, read_json
from agui_langgraph.http.response import EventStream
from agui_langgraph.http.shutdown import shut_down_on_exit
from agui_langgraph.options import Caller
from agui_langgraph.runs.catch_up import expired, where_to_start
from agui_langgraph.runs.log import RunLog
from agui_langgraph.runs.runner import Runner

DIALECTS: dict[str, Dialect] = {"agui": AgUi()}


async def start_run(runner: Runner, request: Request, caller: Caller, dialect: Dialect) -> Response:
    try:
        run_input = dialect.read(await read_json(request, runner.limits.body_bytes))
    except ValidationError as error:
        raise RequestError.invalid(error) from None
    resumable = request.headers.get("agui-resumable", "").strip().lower() == "true"
    log = await runner.start(run_input, caller, resumable=resumable)
    return _follow(runner, request, log, dialect, last_seen=0)


async def follow_run(runner: Runner, request: Request, caller: Caller) -> Response:
    last_seen = request.headers.get("last-event-id", "").strip() or "0"
    if not last_seen.isdecimal() or len(last_seen) > 18:
        raise RequestError(
            422, "invalid_request", "Last-Event-ID: must be a sequence number.", field="Last-Event-ID"
        )
    log = await runner.store.find(*_run_address(runner, request, caller))
    if log is None:
        raise expired()
    return _follow(runner, request, log, DIALECTS["agui"], int(last_seen))


async def cancel_run(runner: Runner, request: Request, caller: Caller) -> Response:
    return json_response({"wasRunning": await runner.store.cancel(*_run_address(runner, request, caller))})


async def read_thread(runner: Runner, request: Request, caller: Caller) -> Response:
    return json_response(await runner.read_thread(caller, request.path_params["thread_id"]))


def _run_address(runner: Runner, request: Request, caller: Caller) -> tuple[str, str]:
    thread_id, run_id = request.path_params["thread_id"], request.path_params["run_id"]
    runner.check_ids(threadId=thread_id, runId=run_id)
    return caller.thread_key(thread_id), run_id


def _follow(runner: Runner, request: Request, log: RunLog, dialect: Dialect, last_seen: int) -> Response:
    shut_down_on_exit(runner)
    start = where_to_start(log, last_seen, replay=dialect.replays)
    info = replace(
        log.info, protocol_version=request.query_params.get("protocolVersion", log.info.protocol_version)
    )
    writer = dialect.writer(info, log.base, runner.served.settings)
    return EventStream(log, start, last_seen, writer, negotiate(request.headers.get("accept", "")))
