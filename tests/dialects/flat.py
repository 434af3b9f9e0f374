"""Reading the simple dialect."""

import json
from contextlib import aclosing

from tests.support import open_stream


def asking(text, **fields):
    return {"messages": [{"role": "user", "content": text}], **fields}


def events_of(stream):
    """As a client parses them, with `seq` left in."""
    lines = [line.removeprefix("data: ").strip() for line in stream.body.split("\n")[:-1]]
    return [json.loads(line) for line in lines if line.startswith("{")]


async def read_until(stream, piece):
    async with aclosing(stream.response.aiter_text()) as chunks:
        async for chunk in chunks:
            stream.body += chunk
            if piece in stream.body and stream.body.endswith("\n"):
                return events_of(stream)
    raise AssertionError(f"The stream ended without {piece!r}:\n{stream.body}")


async def read_all(url, body=None, headers=None):
    async with open_stream(url, body, headers) as stream:
        await stream.finish()
    return events_of(stream)


async def run(url, body, headers=None):
    """One whole run, checked against what the dialect promises of every event."""
    events = await read_all(f"{url}simple", body, headers)
    start, *middle, end = events
    assert start["type"] == "start"
    assert end["type"] in ("finish", "error")
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert all(type(event["timestamp"]) is int and event["runId"] == start["runId"] for event in events)
    assert all(event["agentId"] and event["messageId"] for event in middle)
    return events


def said(events, kind="text-delta"):
    """The joined deltas as (agent, text), in the order the messages began."""
    joined = {}
    for event in events:
        if event["type"] == kind:
            key = (event["messageId"], event["agentId"])
            joined[key] = joined.get(key, "") + event["delta"]
    return [(agent, text) for (_, agent), text in joined.items()]
