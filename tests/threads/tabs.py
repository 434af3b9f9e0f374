"""Browser tabs that talk to an app in the same process, for tests that need many turns or a failing store."""

import copy
import json
from uuid import uuid4

import httpx

from agui_langgraph import create_app
from agui_langgraph.protocol.transcript import Transcript


def worker(graph, **options):
    transport = httpx.ASGITransport(create_app(graph, **options))
    return httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1")


def user(text):
    return {"id": uuid4().hex, "role": "user", "content": text}


def said(messages, roles=("user", "assistant")):
    return [m["content"] for m in messages if m["role"] in roles and m.get("content")]


def events_in(reply):
    return [json.loads(line[5:]) for line in reply.text.split("\n") if line.startswith("data: {")]


class Tab:
    """Sends all that it holds and no intent, as stock AG-UI clients do."""

    def __init__(self, http, thread="t"):
        self.http, self.thread = http, thread
        self.messages, self.state, self.events = [], {}, []

    def copy(self, http=None):
        other = type(self)(http or self.http, self.thread)
        other.messages, other.state = copy.deepcopy((self.messages, self.state))
        return other

    async def send(self, text=None, **fields):
        self.messages += [user(text)] if text else []
        messages = [message for message in self.messages if message["role"] != "activity"]
        body = {"threadId": self.thread, "protocolVersion": "1.0", "messages": messages, "state": self.state}
        return await self.post(copy.deepcopy(body | fields))

    async def post(self, body):
        self.body = {"runId": uuid4().hex, **body}
        self.reply = await self.http.post("/", json=self.body)
        self.events = events_in(self.reply)
        view = Transcript(self.messages, self.state)
        for event in copy.deepcopy(self.events):
            view.apply(event)
        self.messages, self.state = copy.deepcopy((view.messages(), view.state))
        return self

    async def repeat(self):
        """The same body again, as a new run."""
        return await self.post({**self.body, "runId": uuid4().hex})

    async def intend(self, intent, text=None, *, messages=(), state=None, resume=None, **props):
        """Send only what is new, as our own client does."""
        new = [*messages, *([user(text)] if text else [])]
        known = {message["id"] for message in self.messages}
        self.messages += [message for message in new if message["id"] not in known]
        self.state |= state or {}
        state = {key: self.state[key] for key in ("_agui",) if key in self.state} | (state or {})
        body = {"threadId": self.thread, "protocolVersion": "1.0", "messages": new, "state": state}
        return await self.post(
            {**body, "resume": resume or [], "forwardedProps": {"intent": intent, **props}}
        )

    async def answer(self, payload=True):
        return await self.send(resume=self.answers(payload))

    def answers(self, payload):
        return [{"interruptId": i["id"], "status": "resolved", "payload": payload} for i in self.interrupts]

    async def read(self, **query):
        return (await self.http.get(f"/threads/{self.thread}", params=query)).raise_for_status().json()

    async def load(self, **query):
        thread = await self.read(**query)
        self.messages, self.state = thread["messages"], thread["state"]
        return self

    async def history(self, **query):
        return said((await self.read(**query))["messages"])

    async def branches(self):
        listed = (await self.read()).get("branches")
        return (
            [await self.history(branch=branch["id"]) for branch in listed]
            if listed
            else [await self.history()]
        )

    def cut_to(self, text):
        self.messages = self.messages[: [m.get("content") for m in self.messages].index(text) + 1]
        return self

    @property
    def screen(self):
        return said(self.messages)

    @property
    def end(self):
        return self.events[-1] if self.events else self.reply.json()

    @property
    def interrupts(self):
        return self.end.get("outcome", {}).get("interrupts", [])

    def news(self, *types):
        """The events of these types, but for recaps."""
        return [e for e in self.events if e["type"] in types and not e.get("metadata", {}).get("recap")]
