"""Valid requests with a few values swapped for wrong ones. Each runs well, or is refused with a cause."""

import json
import random
from copy import deepcopy

import httpx
import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState
from langgraph.types import interrupt

from agui_langgraph import create_app, ui
from tests.graphs import chain
from tests.support import http_client

ROUNDS = 250
WRONG = [
    *(None, True, 0, 5, -1.5, 10**30, "", "x", "\x00", "\ud83d", "a" * 300, "data:", "data:;base64,%"),
    *(
        "user",
        "assistant",
        "tool",
        "system",
        "activity",
        "reasoning",
        "text",
        "file",
        "binary",
        "*",
        "u1",
        "c",
    ),
    *(
        "send",
        "edit",
        "regenerate",
        "retry",
        "tool-",
        "approval-responded",
        "output-error",
        "regenerate-message",
    ),
    *([], [5], [None], [[]], [{}], ["x"], {}, {"id": 5}, {"type": "text"}, {"type": []}, {"": {"": None}}),
    json.loads("[" * 180 + "]" * 180),
]
KEYS = [
    *(
        "toolCalls",
        "toolCallId",
        "tool_calls",
        "content",
        "metadata",
        "name",
        "error",
        "encryptedValue",
        "id",
    ),
    *(
        "subagentRunId",
        "intent",
        "messageId",
        "command",
        "action",
        "a2uiAction",
        "unseenMessage",
        "input",
        "_agui",
    ),
    *(
        "context",
        "message",
        "approval",
        "data",
        "activityType",
        "inner",
        "answer",
        "leftOut",
        "providerExecuted",
    ),
]
TOOL = {"name": "locate", "description": "Where.", "parameters": {"type": "object"}}
COMMON = {
    "tools": [TOOL],
    "context": [{"description": "Page", "value": "Home"}],
    "state": {"notes": ["a"]},
    "resume": [],
    "forwardedProps": {},
}
IMAGE = {
    "type": "image",
    "source": {"type": "data", "value": "QUFB", "mimeType": "image/png"},
    "metadata": {},
}
CALL = {"id": "c", "type": "function", "function": {"name": "locate", "arguments": "{}"}, "metadata": {}}
MESSAGES = [
    {"id": "s", "role": "system", "content": "Be brief"},
    {"id": "u1", "role": "user", "content": [{"type": "text", "text": "a"}, IMAGE], "metadata": {}},
    {"id": "a1:reasoning", "role": "reasoning", "content": "Hm", "encryptedValue": "x"},
    {"id": "a1", "role": "assistant", "content": "b", "toolCalls": [CALL], "metadata": {"agentId": "x"}},
    {"id": "t1", "role": "tool", "toolCallId": "c", "content": "Oslo", "metadata": {"status": "success"}},
    {"id": "card", "role": "activity", "activityType": "card", "content": {}},
    {"id": "u2", "role": "user", "content": "c"},
]
ORIGIN = {"agui": {"messageId": "a1", "agentId": "x"}}
UI_MESSAGES = [
    {
        "id": "u1",
        "role": "user",
        "parts": [{"type": "file", "mediaType": "image/png", "url": "data:image/png;base64,QUFB"}],
    },
    {
        "id": "r1",
        "role": "assistant",
        "metadata": {"innerIds": ["a0"]},
        "parts": [
            {"type": "step-start"},
            {"type": "text", "text": "b", "providerMetadata": ORIGIN},
            {
                "type": "tool-locate",
                "toolCallId": "c",
                "state": "output-available",
                "input": {},
                "output": [IMAGE],
                "approval": {"id": "i"},
                "callProviderMetadata": ORIGIN,
            },
            {"type": "data-signature", "data": {"messageId": "a1", "value": "x"}},
            {"type": "data-rollback", "data": {"messageId": "a0", "soft": False}},
        ],
    },
    {"id": "u2", "role": "user", "parts": [{"type": "text", "text": "c"}]},
]
BODIES = {
    "/": {"protocolVersion": "1.0", "messages": MESSAGES},
    "/simple": {"messages": [{name: value for name, value in m.items() if name != "id"} for m in MESSAGES]},
    "/ai-sdk": {"trigger": "submit-message", "messages": UI_MESSAGES},
}
GOOD_ENDS = ('"type":"RUN_FINISHED"', '"type":"finish"')


class Notes(MessagesState):
    notes: list[str]


def node(state):
    ui.mount("button", {"action": "x"})
    if len(state["messages"]) % 3 == 0:
        interrupt("Go on?")
    return {"messages": [("ai", "ok")]}


def containers(value, depth=0):
    if isinstance(value, dict | list) and depth < 8:
        yield value
        for item in value.values() if isinstance(value, dict) else value:
            yield from containers(item, depth + 1)


def spoil(body, rng):
    target = rng.choice(
        [*containers(body), body, body["forwardedProps"]]
        if isinstance(body.get("forwardedProps"), dict)
        else [body]
    )
    wrong, move = deepcopy(rng.choice(WRONG)), rng.random()
    places = list(target) if isinstance(target, dict) else range(len(target))
    if places and move < 0.2:
        del target[rng.choice(places)]
    elif places and move < 0.6:
        target[rng.choice(places)] = wrong
    elif isinstance(target, dict):
        target[rng.choice(KEYS)] = wrong
    else:
        target.append(deepcopy(rng.choice(target)) if target and move < 0.9 else wrong)


@pytest.mark.parametrize("path", BODIES)
@pytest.mark.parametrize("checkpointer", [InMemorySaver, lambda: None], ids=["checkpointer", "stateless"])
async def test_no_request_breaks_the_server_or_its_thread(path, checkpointer):
    graph = chain(node if checkpointer() else lambda state: None, state=Notes, checkpointer=checkpointer())
    app, rng, served = (
        create_app(graph, shared_state=["notes"], client_system_messages=True),
        random.Random(0),
        0,
    )
    async with http_client(transport=httpx.ASGITransport(app), base_url="http://127.0.0.1") as http:
        for number in range(ROUNDS):
            thread_id = f"t{number // 3}"
            body = deepcopy(
                {"id": thread_id, "threadId": thread_id, "runId": f"r{number}", **COMMON, **BODIES[path]}
            )
            del body["messages"][rng.choice([99, 99, -1, -2]) :]
            for _ in range(rng.randint(1, 2)):
                spoil(body, rng)
            sent = json.dumps(body)
            response = await http.post(path, content=sent, headers={"content-type": "application/json"})
            if response.status_code == 200:
                served += 1
                assert any(end in response.text for end in GOOD_ENDS), f"{response.text[-200:]} for {sent}"
                for dialect in ("agui", "ai-sdk"):
                    assert (await http.get(f"/threads/{thread_id}?dialect={dialect}")).status_code == 200
            else:
                assert response.status_code < 500, sent
                assert response.json()["message"]
    assert ROUNDS / 4 < served < ROUNDS
