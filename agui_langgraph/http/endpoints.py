"""What each route does, given a caller."""

from dataclasses import replace
from functools import partial

from ag_ui.core import ResumeEntry, RunAgentInput
from pydantic import ValidationError
from starlette.requests import Request
from starlette.responses import Response

from agui_langgraph.dialects.agui import AGUI
from agui_langgraph.dialects.ai_sdk import AI_SDK
from agui_langgraph.dialects.base import Dialect, Subscription
from agui_langgraph.dialects.simple import SIMPLE
from agui_langgraph.http.framing import SSE, negotiate
from agui_langgraph.http.request import json_response, read_json
from agui_langgraph.http.response import EventStream
from agui_langgraph.http.shutdown import shut_down_on_exit
from agui_langgraph.log.catch_up import expired, where_to_start
from agui_langgraph.log.entries import RunSnapshot
from agui_langgraph.log.run_log import RunLog
from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.runs.runner import Runner
from agui_langgraph.served.caller import Caller

DIALECTS = {"agui": AGUI, "ai-sdk": AI_SDK, "simple": SIMPLE}


async def start_run(runner: Runner, request: Request, caller: Caller, dialect: Dialect) -> Response:
    body = await read_json(request, runner.limits.body_bytes)
    try:
        run_input = await dialect.read(body, partial(runner.read_thread, caller))
    except ValidationError as error:
        raise RequestError.invalid(error) from None
    resumable = request.headers.get("agui-resumable", "").strip().lower() == "true"
    try:
        log = await runner.start(run_input, caller, resumable=resumable)
    except RequestError as error:
        if not (
            dialect.cancels_ignored_interrupts
            and error.code == "interrupt_pending"
            and _ignores_interrupts(run_input)
        ):
            raise
        thread = await runner.read_thread(caller, run_input.thread_id)
        run_input.resume = [
            ResumeEntry(interrupt_id=interrupt["id"], status="cancelled")
            for interrupt in thread["interrupts"]
        ]
        log = await runner.start(run_input, caller, resumable=resumable)
    return _follow(runner, request, log, dialect, run_input=run_input)


async def follow_run(runner: Runner, request: Request, caller: Caller) -> Response:
    last_seen = request.headers.get("last-event-id", "").strip() or "0"
    if not last_seen.isdecimal() or len(last_seen) > 18:
        raise RequestError(
            422, "invalid_request", "Last-Event-ID: must be a sequence number.", field="Last-Event-ID"
        )
    dialect = DIALECTS.get(request.query_params.get("dialect", "agui"))
    if dialect is None or not dialect.numbered:
        names = " or ".join(name for name, known in DIALECTS.items() if known.numbered)
        raise RequestError(422, "invalid_request", f"dialect: must be {names}.", field="dialect")
    log = await runner.store.find(*_run_address(runner, request, caller))
    if log is None:
        raise expired()
    return _follow(runner, request, log, dialect, last_seen=int(last_seen))


async def resume_chat(runner: Runner, request: Request, caller: Caller) -> Response:
    thread_id = request.path_params["thread_id"]
    runner.check_ids(id=thread_id)
    log = await runner.store.active(caller.thread_key(thread_id))
    if log is None:
        return Response(status_code=204, headers={"cache-control": "no-store"})
    return _follow(runner, request, log, AI_SDK)


async def cancel_run(runner: Runner, request: Request, caller: Caller) -> Response:
    return json_response({"wasRunning": await runner.store.cancel(*_run_address(runner, request, caller))})


async def read_thread(runner: Runner, request: Request, caller: Caller) -> Response:
    return json_response(await runner.read_thread(caller, request.path_params["thread_id"]))


def _run_address(runner: Runner, request: Request, caller: Caller) -> tuple[str, str]:
    thread_id, run_id = request.path_params["thread_id"], request.path_params["run_id"]
    runner.check_ids(threadId=thread_id, runId=run_id)
    return caller.thread_key(thread_id), run_id


def _ignores_interrupts(run_input: RunAgentInput) -> bool:
    return not run_input.resume and [message.role for message in run_input.messages[-1:]] == ["user"]


def _follow(
    runner: Runner,
    request: Request,
    log: RunLog,
    dialect: Dialect,
    *,
    last_seen: int = 0,
    run_input: RunAgentInput | None = None,
) -> Response:
    shut_down_on_exit(runner)
    base = _base(log) if dialect.replays else None
    start = where_to_start(log, base.seq if base else last_seen)
    version = request.query_params.get("protocolVersion", log.info.protocol_version)
    info, served = replace(log.info, protocol_version=version), runner.served
    writer = dialect.writer(
        Subscription(info, base, start, last_seen, served.name, served.settings, run_input)
    )
    framing = negotiate(request.headers.get("accept", "")) if dialect.numbered else SSE
    response = EventStream(log, start.after, writer, framing)
    response.headers.update(dialect.headers)
    return response


def _base(log: RunLog) -> RunSnapshot:
    if log.base:
        return log.base
    # The thread is too large for the log to keep. Until the graph starts, the run itself can tell.
    if not log.opened.is_set() and (base := log.current()):
        return base
    raise expired()
