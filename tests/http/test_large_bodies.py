"""The limits on a body's counts, nesting and time, and conversations that outgrow them."""

import asyncio
import json

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

from agui_langgraph import GraphAdapter, Limits, RequestError, create_app
from agui_langgraph.http.scanner import Scanner
from agui_langgraph.testing import ScriptedModel, call
from tests.dialects.conftest import use_chat  # noqa: F401
from tests.dialects.graphs import agent
from tests.graphs import chat, contents
from tests.support import http_client, run_input

JSON = {"content-type": "application/json"}
SMALL = Limits(body_bytes=100_000, body_items=50, body_values=2000)


def ui_message(number, text):
    return {"id": f"m{number}", "role": "user", "parts": [{"type": "text", "text": text}]}


def message(number, text):
    return {"id": f"m{number}", "role": "user", "content": text}


def body_for(path, *texts, **fields):
    make = ui_message if path == "/ai-sdk" else message
    messages = [make(number, text) for number, text in enumerate(texts)]
    return {"id": "t", "threadId": "t", "runId": f"r{len(texts)}", "messages": messages, **fields}


def in_process(app):
    return http_client(transport=httpx.ASGITransport(app), base_url="http://127.0.0.1", headers=JSON)


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


@pytest.fixture(params=["/", "/ai-sdk", "/simple"])
def path(request):
    return request.param


TOO_MUCH = [
    ({"tools": [{}] * 51}, 413, "body_items"),
    ({"resume": [{}] * 51}, 413, "body_items"),
    ({"context": [0] * 51}, 413, "body_items"),
    ({"messages": [{}] * 51}, 413, "body_items"),
    ({"messages": [{"toolCalls": [{}] * 51}]}, 413, "body_items"),
    ({"state": {"rows": [0] * 2001}}, 413, "body_values"),
    ({"forwardedProps": nested(195)}, 400, "192 levels"),
]


@pytest.mark.parametrize(("fields", "status", "cause"), TOO_MUCH)
async def test_past_a_limit_every_route_names_it(path, fields, status, cause):
    async with in_process(create_app(chat(ScriptedModel([])), limits=SMALL)) as http:
        response = await http.post(path, json=body_for(path, "Hi", **fields))
    assert response.status_code == status
    assert cause in response.json()["message"]


@pytest.mark.parametrize(("fields", "status", "cause"), TOO_MUCH)
async def test_and_so_does_stream(fields, status, cause):
    with pytest.raises(RequestError, match=cause):
        await anext(GraphAdapter(chat(ScriptedModel([])), limits=SMALL).stream(run_input() | fields))


async def test_stream_refuses_a_cycle():
    state = {}
    state["self"] = state
    with pytest.raises(RequestError, match="levels deep"):
        await anext(GraphAdapter(chat(ScriptedModel([]))).stream(run_input(state=state)))


async def test_what_is_inside_a_string_is_not_counted(path):
    model, text = ScriptedModel(["Hi"]), json.dumps([{"a": ["\\", '"']}] * 2500) + "7" * 500
    async with in_process(create_app(chat(model), limits=SMALL)) as http:
        await http.post(path, json=body_for(path, text))
    assert contents(model.seen[0]) == [("human", text)]


CUT = "cut \ud83d, whole \U0001f600, late \ude00, twice \ud83d\ud83d\ude00, literal \\ud83d"
MENDED = "cut \ufffd, whole \U0001f600, late \ufffd, twice \ufffd\U0001f600, literal \\ud83d"


async def test_half_an_emoji_is_replaced(path):
    model = ScriptedModel(["Hi"])
    async with in_process(create_app(chat(model, checkpointer=InMemorySaver()))) as http:
        await http.post(path, content=json.dumps(body_for(path, CUT)))
    assert contents(model.seen[0]) == [("human", MENDED)]


async def test_half_an_emoji_is_replaced_in_stream():
    model = ScriptedModel(["Hi"])
    events = [
        event
        async for event in GraphAdapter(chat(model, checkpointer=InMemorySaver())).stream(run_input(CUT))
    ]
    assert (events[-1].type, contents(model.seen[0])) == ("RUN_FINISHED", [("human", MENDED)])


@pytest.mark.parametrize(("size", "turns"), [(30_000, 6), (1, 55)], ids=["bytes", "items"])
async def test_a_conversation_outgrows_the_limits(path, size, turns):
    model, said = ScriptedModel(lambda messages: "ok"), [f"{number}" + "x" * size for number in range(turns)]
    async with in_process(create_app(chat(model, checkpointer=InMemorySaver()), limits=SMALL)) as http:
        for count in range(1, turns + 1):
            body = body_for(path, *said[:count], forwardedProps={"intent": "send"})
            assert (await http.post(path, json=body)).status_code == 200
    assert [text for kind, text in contents(model.seen[-1]) if kind == "human"] == said


async def test_use_chat_sends_back_a_reply_that_is_past_the_limits_alone(serve, use_chat):  # noqa: F811
    @tool
    def export() -> list[int]:
        """Give all the rows."""
        return list(range(30_000))

    model = ScriptedModel(lambda messages: call("export") if messages[-1].type == "human" else "Done")
    client = await use_chat(
        await serve(create_app(agent(model, export, checkpointer=InMemorySaver()), limits=SMALL))
    )
    for text in "abc":
        await client.send(text)
    assert [text for kind, text in contents(model.seen[-1]) if kind != "tool" and text] == [
        "a",
        "Done",
        "b",
        "Done",
        "c",
    ]


@pytest.mark.parametrize("checkpointer", [InMemorySaver, lambda: None], ids=["new thread", "stateless"])
async def test_messages_that_the_server_lacks_are_never_skipped(path, checkpointer):
    model = ScriptedModel([])
    async with in_process(create_app(chat(model, checkpointer=checkpointer()), limits=SMALL)) as http:
        response = await http.post(path, json=body_for(path, *["x" * 40_000] * 3))
    assert (response.status_code, model.seen) == (413, [])


async def test_the_newest_message_is_never_skipped_and_resending_has_an_end(path):
    model, limits = ScriptedModel(["ok"]), Limits(body_bytes=100_000, resent_bytes=500_000)
    async with in_process(create_app(chat(model, checkpointer=InMemorySaver()), limits=limits)) as http:
        await http.post(path, json=body_for(path, "a"))
        huge = await http.post(path, json=body_for(path, "a", "x" * 300_000))
        endless = await http.post(path, json=body_for(path, *["x" * 40_000] * 13))
    assert ("body_bytes" in huge.text, "resent_bytes" in endless.text, len(model.seen)) == (True, True, 1)


async def test_a_413_names_the_limit_that_applies_without_a_checkpointer(path):
    limits = Limits(body_bytes=100_000, resent_bytes=500_000)
    async with in_process(create_app(chat(ScriptedModel([])), limits=limits)) as http:
        response = await http.post(path, json=body_for(path, "x" * 600_000))
    assert response.status_code == 413
    assert "over 100000 bytes (Limits.body_bytes)" in response.json()["message"]


AWKWARD = st.text('"\\[]{},:a\n', max_size=8) | st.just("messages")
VALUES = st.recursive(
    AWKWARD | st.integers(0, 9),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(AWKWARD, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=200)
@given(
    VALUES,
    st.lists(st.dictionaries(AWKWARD, VALUES, max_size=2), min_size=1),
    st.integers(1, 40),
    st.integers(1, 5),
    st.sampled_from([None, 1]),
)
def test_the_scanner_keeps_the_newest_messages_wherever_the_pieces_are_cut(
    other, messages, step, most, indent
):
    body = {
        "commas": "," * 1001,
        "state": {"messages": [other]},
        "before": [other],
        "messages": messages,
        "after": [{"a": other}],
    }
    encoded, scanner = (
        json.dumps(body, indent=indent).encode(),
        Scanner(Limits(body_items=most, body_values=1000, resent_bytes=2**40), may_skip=True),
    )
    for start in range(0, len(encoded), step):
        scanner.add(encoded[start : start + step])
        list(scanner.scan())
    assert json.loads(scanner.json()) == {**body, "messages": messages[-most:]}


class Upload:
    """A POST whose body stops after `start`, until it is told to finish."""

    def __init__(self, http, start, *, drip=False):
        self.finish, self.has_sent = asyncio.Event(), asyncio.Event()

        async def body():
            yield b" " * start
            self.has_sent.set()
            while drip:
                await asyncio.sleep(0.01)
                yield b" "
            await self.finish.wait()
            yield json.dumps(run_input()).encode()

        self.response = asyncio.create_task(http.post("/", content=body()))


@pytest.mark.parametrize("limit", ["upload_stall", "upload_time"])
async def test_an_unfinished_upload_times_out(limit):
    async with in_process(create_app(chat(ScriptedModel([])), limits=Limits(**{limit: 0.1}))) as http:
        response = await Upload(http, 10, drip=limit == "upload_time").response
    assert (response.status_code, response.json()["code"], response.json()["retryable"]) == (
        408,
        "upload_timeout",
        True,
    )


async def test_past_the_total_the_largest_upload_goes_and_its_room_is_freed():
    limits = Limits(body_bytes=100_000, total_upload_bytes=200_000)
    async with in_process(create_app(chat(ScriptedModel(lambda messages: "Hi")), limits=limits)) as http:
        for _ in range(2):
            uploads = []
            for size in (80_000, 99_000, 70_000):
                uploads.append(Upload(http, size))
                await uploads[-1].has_sent.wait()
            assert (await uploads[1].response).json()["code"] == "too_many_uploads"
            for upload in uploads:
                upload.finish.set()
            assert [(await upload.response).status_code for upload in uploads] == [200, 503, 200]
