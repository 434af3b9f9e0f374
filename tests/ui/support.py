"""What the tests of components share."""

from itertools import zip_longest

from pydantic import BaseModel, Field

from tests.support import http_client


class Table(BaseModel):
    """Rows of a host and its load."""

    title: str
    rows: list[tuple[str, float]] = Field(min_length=1)


def components(messages):
    return [message for message in messages if message["role"] == "activity"]


def own_metadata(message):
    """Without what the thread's record stamps on every message."""
    return {k: v for k, v in message["metadata"].items() if k not in ("runId", "traceId", "createdAt")}


def summary(messages):
    """Each component as (name, props, status)."""
    return [(m["activityType"], m["content"], m["metadata"]["status"]) for m in components(messages)]


def custom(turn, name):
    return [event["value"] for event in turn.of_type("CUSTOM") if event["name"] == name]


def answers(turn, payload):
    return [
        {"interruptId": each["id"], "status": "resolved", "payload": payload}
        for each in turn.outcome["interrupts"]
    ]


async def history(client):
    async with http_client() as http:
        response = await http.get(f"{client.url}threads/{client.thread_id}")
    return response.json()["messages"]


async def assert_history_matches(client):
    def essence(messages):
        return [
            (m["id"], m["role"], m.get("content") or "", m["metadata"] if m["role"] == "activity" else None)
            for m in messages
        ]

    stored, held = essence(await history(client)), essence(client.messages)
    assert stored == held, next((pair for pair in zip_longest(stored, held) if pair[0] != pair[1]), None)
