"""Clients that lose their connection, or stop reading."""

import asyncio
import json
import socket
from contextlib import asynccontextmanager
from copy import deepcopy
from urllib.parse import quote, urlsplit

import h11

from agui_langgraph.protocol.transcript import Transcript
from tests.support import eventually, http_client, of_type, open_stream, parse_frames, run_input, texts

RESUMABLE = {"AGUI-Resumable": "true"}
TERMINAL = ("RUN_FINISHED", "RUN_ERROR")


def thread_url(url, body):
    return f"{url}threads/{quote(body['threadId'], safe='')}"


def run_url(url, body, action="events"):
    return f"{thread_url(url, body)}/runs/{quote(body['runId'], safe='')}/{action}"


def follow(url, body, after=0, headers=None):
    return open_stream(run_url(url, body), headers={"Last-Event-ID": str(after), **(headers or {})})


def follow_thread(url, thread_id="t", headers=None):
    return open_stream(f"{url}threads/{quote(thread_id, safe='')}/events", headers=headers)


async def until_runs(stream, count):
    """Read a thread's stream until this many runs have ended, and return each one's events."""
    while len(of_type(stream.events, *TERMINAL)) < count:
        stream.body += await anext(stream._chunks)
    runs = []
    for event in stream.events:
        runs += [[]] if event["type"] == "RUN_STARTED" else []
        runs[-1].append(event)
    return runs


def shown(events):
    """The contents of the messages that a client has after these events."""
    transcript = Transcript()
    for event in deepcopy(events):
        transcript.apply(event)
    return [message["content"] for message in transcript.messages()]


def message(text, thread_id="t", **fields):
    """The request of a client that sends only its new message."""
    return run_input(text, thread_id=thread_id, forwarded_props={"intent": "send"}, **fields)


async def frames_after(url, body, after=0):
    response = await ask(run_url(url, body), headers={"Last-Event-ID": str(after)})
    assert response.is_success, response.text
    return parse_frames(response.text)


async def ask(url, body=None, *, method=None, headers=None):
    """A whole response, whatever its status."""
    async with http_client() as http:
        return await http.request(method or ("POST" if body else "GET"), url, json=body, headers=headers)


def refusal(response):
    return response.status_code, response.json()["code"], response.json()["retryable"]


def failure(event):
    return event["type"], event.get("code"), event.get("metadata", {}).get("retryable")


async def cancel(url, body):
    return (await ask(run_url(url, body, "cancel"), method="POST")).json()["wasRunning"]


async def until_idle(url, body):
    async def is_idle():
        return (await ask(thread_url(url, body))).json().get("activeRun", "unknown") is None

    await eventually(is_idle)


def said(events):
    return "".join(texts(events).values())


def assert_numbered(frames, after=0):
    assert [frame.id for frame in frames] == list(range(after + 1, after + len(frames) + 1))


async def read_through_cuts(http, urls, body, cuts, accept="text/event-stream"):
    """A run's frames, hanging up after each number of bytes in `cuts`, and how often that happened.

    Each connection goes to the next of `urls`. A frame that is cut is thrown away, as clients do.
    """
    frames, cuts, made = [], iter(cuts), 0
    while not frames or frames[-1].event["type"] not in TERMINAL:
        url, cut, received = urls[made % len(urls)], next(cuts, None), b""
        headers = {"Accept": accept, **RESUMABLE}
        if made:
            headers["Last-Event-ID"] = str(frames[-1].id if frames else 0)
        target = ("GET", run_url(url, body)) if made else ("POST", url)
        async with http.stream(*target, json=None if made else body, headers=headers) as response:
            assert response.status_code == 200, await response.aread()
            async for chunk in response.aiter_raw():
                received += chunk
                if cut is not None and len(received) > cut:
                    made += 1
                    break
            else:
                assert b'"RUN_FINISHED"' in received, "the server ended the stream early"
        arrived = parse_frames(received[:cut].decode(errors="replace"), accept)
        # A snapshot counts only once its last frame, the one with a number, is in.
        while arrived and arrived[-1].id is None:
            arrived.pop()
        frames += arrived
    return frames, made


class SlowClient:
    """Reads only when told to, through a small window, so that the server soon feels it."""

    def __init__(self, connection, parser):
        self._connection = connection
        self._parser = parser
        self.body = bytearray()

    async def read(self, size=1 << 20):
        """False once the server has closed the connection."""
        if data := await asyncio.get_running_loop().sock_recv(self._connection, size):
            self._parser.receive_data(data)
            while (event := self._parser.next_event()) not in (h11.NEED_DATA, h11.PAUSED):
                self.body += event.data if isinstance(event, h11.Data) else b""
        return bool(data)

    async def until(self, wanted):
        while wanted not in self.body:
            assert await self.read()

    async def finish(self):
        while await self.read():
            pass
        return [frame.event for frame in parse_frames(self.body.decode())]


@asynccontextmanager
async def slow_client(url, body=None, headers=None):
    target, loop, parser = urlsplit(url), asyncio.get_running_loop(), h11.Connection(h11.CLIENT)
    payload = json.dumps(body).encode() if body else b""
    fixed = {"Host": target.netloc, "Connection": "close", "Content-Type": "application/json"}
    headers = {**fixed, "Content-Length": str(len(payload)), **(headers or {})}
    head = h11.Request(method="POST" if body else "GET", target=target.path, headers=list(headers.items()))
    with socket.socket() as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 32 * 1024)
        connection.setblocking(False)
        await loop.sock_connect(connection, (target.hostname, target.port))
        await loop.sock_sendall(connection, parser.send(head) + payload)
        yield SlowClient(connection, parser)
