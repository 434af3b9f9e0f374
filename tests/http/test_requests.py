"""Bad requests are refused by name before any run starts, and untidy ones work."""

import json

import pytest
from fastapi import FastAPI, Request
from langgraph.checkpoint.memory import InMemorySaver
from starlette.applications import Starlette
from starlette.responses import StreamingResponse
from starlette.routing import Mount

from agui_langgraph import GraphAdapter, RequestError, create_app
from agui_langgraph.testing import ScriptedModel
from tests.graphs import chat
from tests.support import http_client, open_stream, post, run_input, texts

JSON = "application/json"


def body(**fields):
    return json.dumps({**run_input(), **fields})


def image(source_type):
    return [
        {
            "id": "m",
            "role": "user",
            "content": [{"type": "image", "source": {"type": source_type, "value": "x"}}],
        }
    ]


@pytest.mark.parametrize(
    ("content", "content_type", "status", "field"),
    [
        ('{"threadId": ', JSON, 400, "body"),
        ("", JSON, 400, "body"),
        (b"\xff\xfe", JSON, 400, "body"),
        ('{"state": ' + "[" * 100_000 + "]" * 100_000 + "}", JSON, 400, "body"),
        (body(state={"n": float("nan")}), JSON, 400, "body"),
        (body() + "],[" + body(), JSON, 400, "body"),
        (body(forwardedProps=10**400), JSON, 400, "body"),
        ("[]", JSON, 422, "body"),
        ("{}", JSON, 422, "threadId"),
        (body(messages="hi"), JSON, 422, "messages"),
        (body(messages=[{"id": "m", "role": "wizard"}]), JSON, 422, "messages.0"),
        (body(messages=[{"role": "user", "content": "hi"}]), JSON, 422, "messages.0.user.id"),
        (body(messages=image("pigeon")), JSON, 422, "messages.0.user.content"),
        (body(tools=[{"name": "t"}]), JSON, 422, "tools.0.description"),
        (body(state=[1]), JSON, 422, "state"),
        (body(threadId=""), JSON, 422, "threadId"),
        (body(runId="a\nb"), JSON, 422, "runId"),
        (body(), "text/plain", 415, "Content-Type"),
        (body(), "", 415, "Content-Type"),
    ],
    ids=lambda value: str(value)[:12] if not isinstance(value, str) or "threadId" not in value else "",
)
async def test_refused(serve, content, content_type, status, field):
    model = ScriptedModel(["Hi"])
    url = await serve(create_app(chat(model)))
    async with http_client() as http:
        response = await http.post(url, content=content, headers={"content-type": content_type})
    assert response.status_code == status
    assert f"{response.json()['field']}.".startswith(f"{field}.")
    assert response.json()["retryable"] is False
    assert not model.seen


async def test_the_deepest_json_that_parses_is_served(serve):
    nested = json.loads("[" * 190 + "]" * 190)
    url = await serve(create_app(chat(ScriptedModel(["Hi"]))))
    assert texts(await post(url, run_input(state={"deep": nested}, forwarded_props=nested)))


async def test_untidy_requests_work(serve):
    url = await serve(create_app(chat(ScriptedModel(["Hi"]))))
    request = {**run_input(), "state": None, "tools": None, "extra": 1}
    content = json.dumps(request, indent=2).replace("\n", "\r\n") + "\r\n\r\n"
    async with http_client() as http:
        response = await http.post(
            url, content=content, headers={"Content-Type": "Application/JSON; charset=UTF-8"}
        )
    assert '"delta":"Hi"' in response.text


async def test_a_part_of_an_unknown_type_is_left_out(serve, caplog):
    model = ScriptedModel(["Hi"])
    parts = [{"type": "hologram", "value": 1}, {"type": "text", "text": "Look"}]
    await post(await serve(create_app(chat(model))), run_input(parts))
    assert model.seen[0][0].text == "Look"
    assert "unknown types" in caplog.text


async def test_a_thread_may_be_named_like_a_route(serve):
    url = await serve(create_app(chat(ScriptedModel(["Hi"]), checkpointer=InMemorySaver())))
    await post(url, run_input(thread_id="my/events"))
    async with http_client() as http:
        thread = (await http.get(f"{url}threads/my%2Fevents")).json()
    assert (thread["threadId"], len(thread["messages"])) == ("my/events", 2)


@pytest.mark.parametrize(
    "query", ["limit=0", "limit=-1", "limit=two", f"limit={'9' * 5000}", "dialect=x"], ids=range(5)
)
async def test_a_bad_query_is_refused_by_name(serve, query):
    url = await serve(create_app(chat(ScriptedModel([]), checkpointer=InMemorySaver())))
    async with http_client() as http:
        response = await http.get(f"{url}threads/t?{query}")
    assert (response.status_code, response.json()["field"]) == (422, query.partition("=")[0])


async def test_headers_keep_proxies_from_buffering(serve):
    async with open_stream(await serve(create_app(chat(ScriptedModel(["Hi"])))), run_input()) as stream:
        headers = stream.response.headers
    assert headers["content-type"].startswith("text/event-stream")
    assert (headers["cache-control"], headers["x-accel-buffering"]) == ("no-cache, no-transform", "no")


async def test_mounted_under_a_prefix(serve):
    url = await serve(Starlette(routes=[Mount("/agent", create_app(chat(ScriptedModel(["Hi"]))))]))
    assert list(texts(await post(f"{url}agent/", run_input())).values()) == ["Hi"]
    async with http_client() as http:
        assert (await http.get(f"{url}agent/health")).json() == {"status": "ok"}


async def test_respond_in_a_route_that_has_read_the_body(serve):
    adapter, api = GraphAdapter(chat(ScriptedModel(["Hi"]))), FastAPI()

    @api.post("/chat")
    async def route(request: Request, payload: dict):
        response = await adapter.respond(request)
        assert isinstance(response, StreamingResponse)
        return response

    assert list(texts(await post(await serve(api) + "chat", run_input())).values()) == ["Hi"]


async def test_stream_raises_its_refusals():
    with pytest.raises(RequestError, match="threadId"):
        await anext(GraphAdapter(chat(None)).stream({"messages": []}))
