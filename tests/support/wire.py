"""Requests and frames over plain HTTP, with no AG-UI client in between."""

import json
import ssl
from contextlib import asynccontextmanager
from typing import NamedTuple
from uuid import uuid4

import httpx
from pydantic.alias_generators import to_camel

# Loading the certificate store for each client would cost more than most tests do.
NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class Frame(NamedTuple):
    id: int | None
    event: dict


def user_message(content):
    return {"id": str(uuid4()), "role": "user", "content": content}


def run_input(text="Hello", *, messages=(), **fields):
    """A request body: `messages`, then `text` as a user message. A field set to None is left out."""
    defaults = {"thread_id": str(uuid4()), "run_id": str(uuid4()), "protocol_version": "1.0"}
    body = {to_camel(name): value for name, value in {**defaults, **fields}.items() if value is not None}
    return {**body, "messages": [*messages, *([] if text is None else [user_message(text)])]}


def parse_frames(body, content_type="text/event-stream"):
    """The whole frames of an SSE or NDJSON body. Heartbeats and an unfinished last frame are left out."""
    if content_type.startswith("application/x-ndjson"):
        events = map(json.loads, body.split("\n")[:-1])
        return [Frame(event.pop("seq", None), event) for event in events]
    assert "\r" not in body
    frames = []
    for block in body.split("\n\n")[:-1]:
        fields = dict(line.split(": ", 1) for line in block.split("\n") if line and not line.startswith(":"))
        if fields and fields["data"] != "[DONE]":
            frames.append(Frame(int(fields["id"]) if "id" in fields else None, json.loads(fields["data"])))
    return frames


class Stream:
    """A response that is still open."""

    def __init__(self, response):
        self.response = response
        self.body = ""
        self._chunks = response.aiter_text()

    @property
    def frames(self):
        return parse_frames(self.body, self.response.headers["content-type"])

    @property
    def events(self):
        return [frame.event for frame in self.frames]

    async def until(self, wanted):
        """Read until an event of this type, or a message with this text, has come."""
        while not (of_type(self.events, wanted) or any(wanted in t for t in texts(self.events).values())):
            chunk = await anext(self._chunks, None)
            assert chunk is not None, f"The stream ended without {wanted!r}:\n{self.body}"
            self.body += chunk
        return self.events

    async def finish(self):
        """Read to the end."""
        self.body += "".join([chunk async for chunk in self._chunks])
        return self.events


def http_client(**options):
    return httpx.AsyncClient(timeout=30, trust_env=False, verify=NO_CERTIFICATES, **options)


async def is_up(url):
    """Whether a GET succeeds, for waiting on a server in another process."""
    try:
        async with http_client() as http:
            return (await http.get(url)).is_success
    except httpx.TransportError:
        return False


@asynccontextmanager
async def open_stream(url, body=None, headers=None):
    """POST `body`, or GET without one, and expect 200. Leaving the block drops the connection."""
    method = "GET" if body is None else "POST"
    async with http_client() as http, http.stream(method, url, json=body, headers=headers) as response:
        assert response.status_code == 200, await response.aread()
        yield Stream(response)


async def post(url, body, headers=None):
    """All the events of one run."""
    async with open_stream(url, body, headers) as stream:
        return await stream.finish()


def of_type(events, *types):
    return [event for event in events if event["type"] in types]


def texts(events, kind="TEXT_MESSAGE_CONTENT"):
    """The joined deltas of one kind, by message or tool call id."""
    joined = {}
    for event in of_type(events, kind):
        key = event.get("toolCallId") or event["messageId"]
        joined[key] = joined.get(key, "") + event["delta"]
    return joined
