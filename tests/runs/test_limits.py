import asyncio

import httpx
import pytest
from starlette.middleware.gzip import GZipMiddleware

from agui_langgraph import Caller, Limits, create_app
from agui_langgraph.testing import ScriptedModel
from tests.graphs import chat
from tests.support import assert_legal, http_client, open_stream, post, run_input
from tests.support.streams import (
    RESUMABLE,
    ask,
    assert_numbered,
    failure,
    frames_after,
    refusal,
    run_url,
    said,
    slow_client,
)

NDJSON = {"Accept": "application/x-ndjson"}


async def test_a_body_declared_too_large_is_refused_unread(worker, model):
    url = await worker(chat(model))
    async with slow_client(url, run_input(), {"Content-Length": str(32 * 1024 * 1024 + 1)}) as client:
        await client.until(b"body_too_large")


async def test_a_body_without_a_length_is_refused_at_the_limit(model):
    app, chunks = create_app(model.graph(), limits=Limits(body_bytes=10_000)), 0

    async def endless_body():
        nonlocal chunks
        while (chunks := chunks + 1) < 1000:
            yield b" " * 1000

    async with http_client(transport=httpx.ASGITransport(app)) as http:
        headers = {"Content-Type": "application/json"}
        response = await http.post("http://test/", content=endless_body(), headers=headers)
    assert refusal(response) == (413, "body_too_large", False)
    assert chunks == 11


@pytest.mark.parametrize("field", ["thread_id", "run_id"])
async def test_id_lengths(worker, field):
    url = await worker(chat(ScriptedModel(["Fine"])))
    assert said(await post(url, run_input(**{field: "x" * 256}))) == "Fine"
    body = run_input(**{field: "x" * 257})
    assert refusal(await ask(url, body)) == (422, "invalid_id", False)
    assert refusal(await ask(run_url(url, body))) == (422, "invalid_id", False)


async def test_silence_ends_a_run_although_heartbeats_go_out(worker, model):
    url = await worker(model.graph(), idle_time=1, heartbeat=0.1)
    model.say("one")
    async with open_stream(url, run_input()) as stream:
        events = await stream.finish()
    assert_legal(events)
    assert failure(events[-1]) == ("RUN_ERROR", "idle_timeout", True)
    assert "\n\n:\n\n" in stream.body
    assert model.stopped


async def test_a_busy_run_outlives_the_idle_time_but_not_the_total(worker):
    url = await worker(chat(ScriptedModel(["word " * 5000], delay=0.01)), idle_time=1, total_time=2)
    async with open_stream(url, run_input()) as stream:
        events = await stream.finish()
    assert_legal(events)
    assert failure(events[-1]) == ("RUN_ERROR", "total_timeout", False)
    assert "\n\n:\n\n" not in stream.body


async def test_too_many_runs_are_refused_at_once(workers, model):
    url, _ = await workers(model.graph(), limits={"concurrent_runs": 2})
    first, third = run_input(), run_input()
    async with open_stream(url, first) as one, open_stream(url, run_input()) as two:
        response = await ask(url, third)
        assert refusal(response) == (503, "too_many_runs", True)
        assert response.headers["retry-after"] == "1"
        async with open_stream(url, first):  # a repeat is no new run
            model.end()
            model.end()
            await asyncio.gather(one.finish(), two.finish())
    model.end("at last")
    assert said(await post(url, third)) == "at last"


async def test_one_caller_cannot_take_every_run(workers, model):
    limits = {"concurrent_runs": 3, "runs_per_caller": 2}
    url, _ = await workers(
        model.graph(), limits=limits, authenticate=lambda request: Caller(request.headers["user"])
    )
    ann, first, third = {"user": "ann", **RESUMABLE}, run_input(), run_input()
    for body in (first, run_input()):
        async with open_stream(url, body, ann):
            pass
    response = await ask(url, third, headers=ann)
    assert refusal(response) == (429, "too_many_runs", True)
    assert "runs_per_caller" in response.json()["message"]
    async with open_stream(url, run_input(), {"user": "bob"}), open_stream(url, first, ann) as repeat:
        await ask(run_url(url, first, "cancel"), method="POST", headers=ann)
        await repeat.finish()
        async with open_stream(url, third, ann) as stream:
            await stream.until("RUN_STARTED")


async def test_callers_without_an_id_share_only_the_total(worker, model):
    url = await worker(model.graph(), runs_per_caller=1)
    async with open_stream(url, run_input()), open_stream(url, run_input()) as second:
        await second.until("RUN_STARTED")


class ProviderError(Exception):
    def __init__(self, status_code):
        self.status_code = status_code


@pytest.mark.parametrize(
    ("error", "retryable"),
    [(ProviderError(429), True), (TimeoutError(), True), (ProviderError(400), False), (KeyError(), False)],
)
async def test_errors_say_whether_to_retry(worker, error, retryable):
    events = await post(await worker(chat(ScriptedModel([error]))), run_input())
    assert failure(events[-1]) == ("RUN_ERROR", "graph_error", retryable)


async def test_ndjson_has_the_same_events_and_streams_behind_gzip(serve, model):
    url = await serve(
        GZipMiddleware(create_app(model.graph(), limits=Limits(heartbeat=0.05)), minimum_size=1)
    )
    body = run_input()
    async with open_stream(url, body, {**NDJSON, "Accept-Encoding": "gzip"}) as stream:
        assert stream.response.headers["content-type"] == "application/x-ndjson"
        model.say("one\u2028\n")
        await stream.until("one")
        async with slow_client(run_url(url, body), headers=NDJSON) as listener:
            await listener.until(b"}\n ")  # a heartbeat
        model.end("two")
        await stream.finish()
    assert_numbered(stream.frames)
    assert len(stream.body.splitlines()) == len(stream.frames)
    assert stream.frames == await frames_after(url, body)
