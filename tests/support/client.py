"""The real `HttpAgent` of @ag-ui/client, driven from Python."""

import asyncio
import atexit
import functools
import json
import subprocess
import threading
from concurrent.futures import Future
from dataclasses import dataclass
from uuid import uuid4

from pydantic.alias_generators import to_camel, to_snake

from tests.support.legal import assert_legal
from tests.support.programs import JS, need
from tests.support.wire import of_type, user_message

VERSIONS = ["latest", "1.0.2", "0.0.59"]


class NodeProcess:
    """A script that answers JSON lines. A thread reads it, so that it outlives each test's event loop."""

    def __init__(self, script, *arguments):
        self._pending = {}
        self._process = subprocess.Popen(
            [need("node"), JS / script, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        threading.Thread(target=self._read, daemon=True).start()
        atexit.register(self._process.stdin.close)

    async def ask(self, command, **options):
        question = str(uuid4())
        answer = self._pending[question] = Future()
        answer.set_running_or_notify_cancel()
        self._process.stdin.write(
            json.dumps({"id": question, "command": command, **options}).encode() + b"\n"
        )
        self._process.stdin.flush()
        return await asyncio.wrap_future(answer)

    def _read(self):
        for line in self._process.stdout:
            answer = json.loads(line)
            self._pending.pop(answer["id"]).set_result(answer["result"])
        for answer in self._pending.values():
            answer.set_exception(RuntimeError(f"Node exited with status {self._process.wait()}"))


node_process = functools.cache(NodeProcess)


@dataclass
class Turn:
    """One `runAgent`, as the client saw it."""

    request: dict | None
    events: list[dict]
    live_text: dict[str, str]
    messages: list[dict]
    state: dict
    error: dict | None
    warnings: list[str]

    def of_type(self, *types):
        """But for recaps, which repeat what the client has."""
        return of_type([e for e in self.events if not e.get("metadata", {}).get("recap")], *types)

    @property
    def outcome(self):
        assert self.events[-1]["type"] == "RUN_FINISHED", self.events[-1]
        return self.events[-1]["outcome"]

    @property
    def said(self):
        """The live text as (agent, text), in the order the messages began."""
        starts = {start["messageId"]: start for start in self.of_type("TEXT_MESSAGE_START")}
        return [
            (starts[key]["metadata"]["agentId"], self.live_text[key])
            for key in starts
            if key in self.live_text
        ]

    @property
    def transcript(self):
        """The client's messages after the run, as (role, content)."""
        return [(message["role"], message.get("content", "")) for message in self.messages]


class Client:
    """One agent over several turns. `url`, `headers`, `messages` and `state` may be changed between them.

    `state._agui` is echoed as the real client does, but kept apart from `state`, in `bookmark`.
    """

    def __init__(
        self, url, *, version="latest", thread_id=None, headers=None, messages=(), state=None, bookmark=None
    ):
        self.bookmark = bookmark
        self.url = url
        self.thread_id = thread_id or str(uuid4())
        self.headers = headers or {}
        self.messages = list(messages)
        self.state = state or {}
        self._ask = functools.partial(
            node_process("agui_client.mjs", f"agui-{version}").ask, client=str(uuid4())
        )

    async def run(self, text=None, *, abort_after=None, check=True, **parameters):
        """Add a user message and run. `parameters` are those of `runAgent`, in snake case.

        `abort_after` is an event type or a piece of a message's text. `check` asserts that the client neither
        rejected nor warned and, unless the run was aborted, that the stream was legal.
        """
        result = await self._ask(
            "run",
            url=self.url,
            threadId=self.thread_id,
            headers=self.headers,
            messages=self.messages if text is None else [*self.messages, user_message(text)],
            state={**self.state, "_agui": self.bookmark} if self.bookmark else self.state,
            parameters={to_camel(name): value for name, value in parameters.items()},
            abortAfter=abort_after,
        )
        turn = Turn(**{to_snake(name): value for name, value in result.items()})
        self.bookmark = turn.state.pop("_agui", None)
        for snapshot in of_type(turn.events, "STATE_SNAPSHOT"):
            snapshot["snapshot"].pop("_agui", None)
        self.messages, self.state = json.loads(json.dumps([turn.messages, turn.state]))
        if check:
            assert turn.error is None
            assert turn.warnings == []
            if abort_after is None and turn.events[-1].get("code") != "abort":
                assert_legal(turn.events, request=turn.request)
        return turn

    async def abort(self):
        """Press stop on a run that another task awaits."""
        await self._ask("abort")

    async def close(self):
        await self._ask("close")
