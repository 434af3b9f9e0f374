"""Serves the dialects: what their routes may ask of the server, and the responses that stream a run."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ag_ui.core import ResumeEntry, RunAgentInput
from pydantic import ValidationError
from pydantic_core import from_json
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message

from agui_langgraph.dialects.agui import AgUi
from agui_langgraph.dialects.ai_sdk import AiSdk
from agui_langgraph.dialects.base import Dialect, Handler, Subscription
from agui_langgraph.dialects.simple import Simple
from agui_langgraph.http.body import Body, BodyReader
from agui_langgraph.http.framing import PLAIN_NDJSON, Framing, negotiate
from agui_langgraph.http.request import identify, json_response
from agui_langgraph.http.response import EventStream
from agui_langgraph.http.shutdown import shut_down_on_exit
from agui_langgraph.log.catch_up import expired, where_to_start
from agui_langgraph.log.entries import RunSnapshot
from agui_langgraph.log.run_log import RunLog
from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.runs.runner import Runner
from agui_langgraph.served.caller import Caller


class Gateway:
    """One runner, in every dialect."""

    def __init__(self, runner: Runner, dialects: Iterable[Dialect] = ()) -> None:
        """`dialects` come on top of the built-in ones."""
        self.runner = runner
        self.dialects: dict[str, Dialect] = {}
        for dialect in (AgUi(), AiSdk(), Simple(), *dialects):
            if not isinstance(dialect, Dialect):
                raise TypeError(f"dialects must hold instances of Dialect, not {dialect!r}.")
            if self.dialects.setdefault(dialect.name, dialect) is not dialect:
                raise ValueError(f"Two dialects are named {dialect.name!r}.")
        self.bodies = BodyReader(runner.limits, may_skip=runner.served.checkpointer is not None)

    async def respond(self, request: Request, dialect: str, caller: Caller | None = None) -> Response:
        """Answer a POST that starts a run, on any route."""
        if dialect not in self.dialects:
            raise ValueError(f"dialect must be one of {list(self.dialects)}, not {dialect!r}.")
        return await self.answer(self.dialects[dialect], self.dialects[dialect].run, request, caller)

    async def answer(
        self, dialect: Dialect, handler: Handler, request: Request, caller: Caller | None = None
    ) -> Response:
        """Authenticate, then answer or refuse."""
        try:
            caller = caller or await identify(request, self.runner.served.settings)
            return await handler(HttpExchange(self, dialect, request, caller))
        except RequestError as error:
            return json_response(dialect.refusal(error), error.status)


class HttpExchange:
    """Implements `Exchange`."""

    def __init__(self, gateway: Gateway, dialect: Dialect, request: Request, caller: Caller) -> None:
        self.request = request
        self.skipped_messages = False
        self._runner = gateway.runner
        self._bodies = gateway.bodies
        self._dialect = dialect
        self._caller = caller
        self._body: Body | None = None

    async def json(self) -> Any:
        self._body = self._body or await self._bodies.read(self.request)
        self.skipped_messages = self._body.excess is not None
        return self._body.value

    async def read(self) -> RunAgentInput:
        try:
            return await self._dialect.read(await self.json(), self)
        except ValidationError as error:
            raise RequestError.invalid(error) from None

    async def read_thread(self, thread_id: str, *, limit: int | None = None) -> Json:
        return await self._runner.read_thread(self._caller, thread_id)

    async def stream(self, run_input: RunAgentInput) -> Response:
        return self.follow(await self._start(run_input), run_input=run_input)

    async def collect(self, run_input: RunAgentInput) -> list[Json]:
        response = self.follow(await self._start(run_input), run_input=run_input, framing=PLAIN_NDJSON)
        lines = bytearray()

        async def keep(message: Message) -> None:
            lines.extend(message.get("body", b""))

        await response(self.request.scope, self.request.receive, keep)
        return [from_json(line) for line in lines.split(b"\n")[:-1]]

    async def rejoin(self, thread_id: str, run_id: str | None = None) -> Response:
        self._runner.check_ids(id=thread_id, **({"runId": run_id} if run_id else {}))
        store, key = self._runner.store, self._caller.thread_key(thread_id)
        log = await store.active(key) or (await store.find(key, run_id) if run_id else None)
        if log is None:
            return Response(status_code=204, headers={"cache-control": "no-store"})
        return self.follow(log)

    def follow(
        self,
        log: RunLog,
        *,
        last_seen: int = 0,
        run_input: RunAgentInput | None = None,
        framing: Framing | None = None,
    ) -> Response:
        """The response that streams a run from after `last_seen`."""
        shut_down_on_exit(self._runner)
        dialect, query, served = self._dialect, self.request.query_params, self._runner.served
        base = _base(log) if dialect.replays else None
        start = where_to_start(log, base.seq if base else last_seen)
        info = replace(log.info, protocol_version=query.get("protocolVersion", log.info.protocol_version))
        subscription = Subscription(
            info, base, start, last_seen, served.name, served.settings, run_input, query
        )
        framing = framing or negotiate(self.request.headers.get("accept", ""), dialect)
        response = EventStream(log, start.after, dialect.writer(subscription), framing)
        response.headers.update(dialect.headers)
        return response

    async def _start(self, run_input: RunAgentInput) -> RunLog:
        body = self._body
        if body and body.excess and not (await self.read_thread(run_input.thread_id, limit=1))["messages"]:
            raise body.excess
        resumable = self.request.headers.get("agui-resumable", "").strip().lower() == "true"
        dismisses = [entry.interrupt_id for entry in run_input.resume or ()] == ["*"]
        if dismisses:
            run_input.resume = None
        try:
            return await self._runner.start(run_input, self._caller, resumable=resumable)
        except RequestError as error:
            if not (dismisses and error.code == "interrupt_pending"):
                raise
        thread = await self.read_thread(run_input.thread_id)
        run_input.resume = [
            ResumeEntry(interrupt_id=each["id"], status="cancelled") for each in thread["interrupts"]
        ]
        return await self._runner.start(run_input, self._caller, resumable=resumable)


def _base(log: RunLog) -> RunSnapshot:
    if log.base:
        return log.base
    # The thread is too large for the log to keep. Until the graph starts, the run itself can tell.
    if not log.opened.is_set() and (base := log.current()):
        return base
    raise expired()
