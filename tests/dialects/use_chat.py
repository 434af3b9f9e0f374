"""The chat class of the `ai` package, driven from Python."""

import asyncio
import json
import subprocess
from functools import partial
from uuid import uuid4

from pydantic.alias_generators import to_snake

from tests.support import eventually, http_client, need
from tests.support.client import node_process
from tests.support.manual import snippets

RESUMABLE = {"AGUI-Resumable": "true"}


class Chat:
    """Each call updates `messages`, `status`, `error`, `requests`, `tool_calls`, `data` and `finishes`."""

    def __init__(self, package, url, chat_id):
        self.package, self.url, self.id = package, url, chat_id
        self._ask = partial(node_process("ai_sdk_client.mjs", package).ask, chat=str(uuid4()))

    async def open(self, *, headers=None, body=None, messages=(), tool_outputs=None, query=""):
        options = {"headers": headers or {}, "body": body or {}, "toolOutputs": tool_outputs or {}}
        await self._ask(
            "open", chatId=self.id, api=f"{self.url}ai-sdk{query}", messages=list(messages), **options
        )
        await self.look()

    async def reload(self, **options):
        """Forget all, as a browser does, and start from the server's history, which must be valid."""
        async with http_client() as http:
            thread = (await http.get(f"{self.url}threads/{self.id}?dialect=ai-sdk")).json()
        await self.open(messages=thread["messages"], **options)
        assert await self._ask("validate") is None
        return thread

    async def call(self, method, *args, check=True):
        await self._ask("call", method=method, args=args)
        await self.look()
        if check:
            assert (self.status, self.error) == ("ready", None)
            assert await self._ask("validate") is None

    async def send(self, text, *, check=True, **message):
        await self.call("sendMessage", {"text": text, **message}, check=check)

    async def go_on(self, **body):
        await self.call("sendMessage", None, {"body": body})

    async def approve(self, part, approved=True, **fields):
        await self.call(
            "addToolApprovalResponse", {"id": part["approval"]["id"], "approved": approved, **fields}
        )

    async def until(self, action, condition):
        """Begin `action`, and return its task once the condition, or a text, shows."""
        task = asyncio.ensure_future(action)

        async def shows():
            await self.look()
            return condition() if callable(condition) else condition in str(self.said)

        await eventually(shows)
        return task

    async def look(self):
        vars(self).update({to_snake(name): value for name, value in (await self._ask("look")).items()})

    async def close(self):
        await self._ask("close")

    def parts(self, prefix=""):
        """Those of the last message."""
        return [part for m in self.messages[-1:] for part in m["parts"] if part["type"].startswith(prefix)]

    def shown_parts(self):
        """Those that the manual's filter lets through."""
        [function] = [
            code for code in snippets("dialects.md", "js") if code.startswith("function shownParts")
        ]
        script = f"{function}; console.log(JSON.stringify(shownParts({json.dumps(self.messages[-1])})))"
        return json.loads(subprocess.check_output([need("node"), "-e", script]))

    @property
    def said(self):
        """The last message's text as (agent, text)."""
        texts = [part for part in self.parts("text") if "providerMetadata" in part]
        return [(part["providerMetadata"]["agui"]["agentId"], part["text"]) for part in texts]

    @property
    def transcript(self):
        return [
            (message["role"], "|".join(part["text"] for part in message["parts"] if part["type"] == "text"))
            for message in self.messages
        ]
