"""Serves the dialects: what their routes may ask of the server, and the responses that stream a run."""

import math
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from ag_ui.core import RunAgentInput
from pydantic import ValidationError
from pydantic_core import from_json
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message

from agui_langgraph.dialects.agui import AgUi
from agui_langgraph.dialects.ai_sdk import AiSdk
from agui_langgraph.dialects.base import Dialect, Handler, Subscription, Writer
from agui_langgraph.dialects.simple import Simple
from agui_langgraph.http.body import Body, BodyReader
from agui_langgraph.http.framing import PLAIN_NDJSON, Framing, negotiate
from agui_langgraph.http.request import identify, json_response
from agui_langgraph.http.response import RunStream
from agui_langgraph.http.shutdown import drain_on_exit
from agui_langgraph.log.catch_up import expired, where_to_start
from agui_langgraph.log.entries import RunSnapshot
from agui_langgraph.log.run_log import RunLog
from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.protocol.pacing import pause_if_long
from agui_langgraph.runs.conversations import Conversations
from agui_langgraph.runs.runner import Runner
from agui_langgraph.served.caller import Caller

Endpoint = Callable[["Gateway", Request, Caller], Awaitable[Response]]


class Gateway:
    """The way in for every request. It holds what the routes share: the runner, threads and dialects."""

    def __init__(
        self, runner: Runner, dialects: Iterable[Dialect] = (), *, conversations: Conversations
    ) -> None:
        """`dialects` come on top of the built-in ones."""
        self.runner = runner
        self.conversations = conversations
        self.dialects: dict[str, Dialect] = {}
        for dialect in (AgUi(), AiSdk(), Simple(), *dialects):
            if not isinstance(dialect, Dialect):
                raise TypeError(f"dialects must hold instances of Dialect, not {dialect!r}.")
            if self.dialects.setdefault(dialect.name, dialect) is not dialect:
                raise ValueError(f"Two dialects are named {dialect.name!r}.")
        self.bodies = BodyReader(runner.limits, may_skip=conversations.are_stored)

    def dialect_named(self, name: str) -> Dialect:
        if name not in self.dialects:
            raise ValueError(f"dialect must be one of {list(self.dialects)}, not {name!r}.")
        return self.dialects[name]

    async def respond(self, request: Request, dialect: str, caller: Caller | None = None) -> Response:
        """Answer a POST that starts a run, on any route."""
        chosen = self.dialect_named(dialect)
        return await self.serve_dialect(chosen, chosen.run, request, caller)

    async def serve_dialect(
        self, dialect: Dialect, handler: Handler, request: Request, caller: Caller | None = None
    ) -> Response:
        def endpoint(gateway: Gateway, request: Request, caller: Caller) -> Awaitable[Response]:
            return handler(HttpExchange(gateway, dialect, request, caller))

        return await self.serve(endpoint, request, caller, dialect.refusal)

    async def serve(
        self,
        endpoint: Endpoint,
        request: Request,
        caller: Caller | None = None,
        refusal: Callable[[RequestError], Json] = RequestError.body,
    ) -> Response:
        """Authenticate, unless the `caller` is known. Then answer or refuse."""
        try:
            drain_on_exit(self.runner, request.scope)
            return await endpoint(self, request, caller or await identify(request, self.runner.settings))
        except RequestError as error:
            return json_response(refusal(error), error.status)


class HttpExchange:
    """Implements `Exchange`."""

    def __init__(self, gateway: Gateway, dialect: Dialect, request: Request, caller: Caller) -> None:
        self.request = request
        self.fingerprint = ""
        self.skipped_messages = False
        self._runner = gateway.runner
        self._bodies = gateway.bodies
        self._conversations = gateway.conversations
        self._dialect = dialect
        self._caller = caller
        self._body: Body | None = None

    async def json(self) -> Any:
        self._body = self._body or await self._bodies.read(self.request)
        self.fingerprint = self._body.fingerprint
        self.skipped_messages = self._body.deferred_refusal is not None
        return self._body.value

    async def read(self) -> RunAgentInput:
        body = await self.json()
        try:
            async with pause_if_long():
                return await self._dialect.read(body, self)
        except ValidationError as error:
            raise RequestError.invalid(error) from None

    async def read_thread(self, thread_id: str, *, limit: int | None = None) -> Json:
        return await self._conversations.read(self._caller, thread_id, limit=limit)

    async def stream(self, run_input: RunAgentInput) -> Response:
        return self._stream_of(await self._start(run_input), run_input=run_input)

    async def collect(self, run_input: RunAgentInput) -> list[Json]:
        response = self._stream_of(await self._start(run_input), run_input=run_input, framing=PLAIN_NDJSON)
        lines = bytearray()

        async def keep(message: Message) -> None:
            lines.extend(message.get("body", b""))

        await response(self.request.scope, self.request.receive, keep)
        return [from_json(line) for line in lines.split(b"\n")[:-1]]

    async def rejoin(self, thread_id: str, run_id: str | None = None) -> Response:
        self._runner.check_ids(id=thread_id, **({"runId": run_id} if run_id else {}))
        store, key = self._runner.store, self._caller.thread_key(thread_id)
        log = await store.active(key) or (await store.find(key, run_id) if run_id else None)
        return self._stream_of(log) if log else _no_content()

    def reconnect(self, log: RunLog, last_seen: int) -> Response:
        """A finished run with nothing new answers 204, or `EventSource` would come back for ever."""
        if log.finished and last_seen and not self._has_more(log, last_seen):
            return _no_content()
        return self._stream_of(log, last_seen=last_seen)

    def _has_more(self, log: RunLog, last_seen: int) -> bool:
        if not self._dialect.replays:
            return not log.has_ended_at(last_seen)
        # Such a dialect numbers its events itself, so only its writer knows if any follow `last_seen`.
        after, writer = self._subscribe(log, last_seen, None)
        entries = (*log.entries_after(after, math.inf), *log.closing_entries(log.last_seq))
        return bool(writer.open()) or any(map(writer.write, entries))

    def _stream_of(
        self,
        log: RunLog,
        *,
        last_seen: int = 0,
        run_input: RunAgentInput | None = None,
        framing: Framing | None = None,
    ) -> Response:
        framing = framing or negotiate(self.request.headers.get("accept", ""), self._dialect)
        subscribe = partial(self._subscribe, log, last_seen, run_input)
        response = RunStream(log, subscribe, framing, 0 if self._dialect.replays else last_seen)
        response.headers.update(self._dialect.headers)
        return response

    def _subscribe(self, log: RunLog, last_seen: int, run_input: RunAgentInput | None) -> tuple[int, Writer]:
        """Returns the number of the log entry to read after, and a writer for this reader."""
        query, runner = self.request.query_params, self._runner
        base = _base_snapshot(log) if self._dialect.replays else None
        start = where_to_start(log, base.seq if base else last_seen)
        info = replace(log.info, protocol_version=query.get("protocolVersion", log.info.protocol_version))
        subscription = Subscription(
            info, base, start, last_seen, runner.name, runner.settings, run_input, query
        )
        return start.after, self._dialect.writer(subscription)

    async def _start(self, run_input: RunAgentInput) -> RunLog:
        body = self._body
        # Skipping a body's oldest messages is safe only if the stored thread has a conversation.
        refusal = body.deferred_refusal if body else None
        if refusal and not (await self.read_thread(run_input.thread_id, limit=1))["messages"]:
            raise refusal
        resumable = self.request.headers.get("agui-resumable", "").strip().lower() == "true"
        # The same body is a new request if the dialect gave it a new run id.
        fingerprint = f"{body.fingerprint}:{run_input.run_id}" if body else None
        return await self._runner.start(run_input, self._caller, resumable=resumable, fingerprint=fingerprint)


def _no_content() -> Response:
    return Response(status_code=204, headers={"cache-control": "no-store"})


def _base_snapshot(log: RunLog) -> RunSnapshot:
    if log.base:
        return log.base
    # The thread is too large for the log to keep. Until the graph starts, the run's own view is the same.
    if not log.control.opened.is_set() and (base := log.current()):
        return base
    raise expired()
