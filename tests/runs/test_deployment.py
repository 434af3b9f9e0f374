"""examples/deploy as it is: two uvicorn processes behind nginx, with Redis and Postgres."""

import asyncio
import os
import re
import subprocess
import sys

import httpx
import pytest

from tests.support import (
    ROOT,
    assert_legal,
    eventually,
    free_port,
    http_client,
    is_up,
    open_stream,
    post,
    run_input,
)
from tests.support.services import nginx, postgres, running
from tests.support.streams import (
    RESUMABLE,
    ask,
    assert_numbered,
    cancel,
    failure,
    follow,
    frames_after,
    read_through_cuts,
    refusal,
    said,
    thread_url,
    until_idle,
)


class Deployment:
    def __init__(self, url, workers):
        self.url = url
        # Each process with its own address.
        self.workers = workers

    def owner_and_other(self, events):
        pid = int(re.search(r"Process (\d+)", said(events))[1])
        return sorted(self.workers, key=lambda process: process.pid != pid)


@pytest.fixture
async def deployment(redis, teardown):
    database = await teardown.enter_async_context(postgres())
    options = {"cwd": ROOT, "env": {**os.environ, "REDIS_URL": redis.url, "DATABASE_URL": database}}
    subprocess.run([sys.executable, "-m", "examples.deploy.migrate"], check=True, **options)
    config, workers = (ROOT / "examples/deploy/nginx.conf").read_text(), {}
    for example_port in (8001, 8002):
        port = free_port()
        config = config.replace(f":{example_port} ", f":{port} ")
        command = [sys.executable, "-m", "uvicorn", "examples.deploy.app:app", "--port", str(port)]
        workers[teardown.enter_context(running(*command, **options))] = f"http://127.0.0.1:{port}/"
    for url in workers.values():
        await eventually(lambda url=url: is_up(f"{url}health"), timeout=45)
    port = free_port()
    url = await teardown.enter_async_context(nginx(config.replace(":8000;", f":{port};"), port))
    return Deployment(url, workers)


async def test_any_worker_serves_any_request(deployment, connect):
    url = deployment.url
    client = await connect(url)
    answers = [(await client.run("Count to 2")).said[0][1] for _ in range(2)]
    assert [answer.partition(", ")[2] for answer in answers] == ["turn 1: 1 2", "turn 2: 1 2"]

    body = run_input("Count to 30")
    async with http_client() as http:
        frames, cuts = await read_through_cuts(http, [url], body, [700] * 5)
    assert cuts == 5
    assert_numbered(frames)
    assert said([frame.event for frame in frames]).endswith(": " + " ".join(map(str, range(1, 31))))
    for _ in range(2):
        assert await post(url, body) == [frame.event for frame in frames]

    # This would take minutes, so the first words show that nginx does not hold them back.
    body = run_input("Count to 9999")
    async with open_stream(url, body) as stream:
        _, other = deployment.owner_and_other(await stream.until("1 2"))
        assert len(stream.body) < 4096, "less than one of nginx's buffers"
        for _ in range(2):
            assert refusal(await ask(url, run_input(thread_id=body["threadId"])))[1] == "thread_busy"
        assert await cancel(deployment.workers[other], body)
        assert (await stream.finish())[-1]["outcome"] == {"type": "cancelled"}

    async with open_stream(url, body := run_input("Count to 9999")) as stream:
        await stream.until("1 2")
    await until_idle(url, body)


async def test_kill_9_in_mid_run(deployment):
    url, body = deployment.url, run_input("Count to 9999")
    async with open_stream(url, body, RESUMABLE) as first:
        owner, other = deployment.owner_and_other(await first.until("1 2 3"))
        async with follow(deployment.workers[other], body) as watcher:
            await watcher.until("1 2 3 4")
            owner.kill()
            async with asyncio.timeout(15):
                with pytest.raises(httpx.RemoteProtocolError):
                    await first.until("RUN_ERROR")
                rest = await frames_after(url, body, first.frames[-1].id)
                await watcher.finish()
    for frames in (first.frames + rest, watcher.frames):
        assert_numbered(frames)
        assert failure(frames[-1].event) == ("RUN_ERROR", "run_lost", True)

    thread = (await ask(thread_url(url, body))).json()
    assert thread["activeRun"] is None
    events = await post(url, run_input("Count to 1", messages=thread["messages"], thread_id=body["threadId"]))
    assert said(events) == f"Process {other.pid}, turn 2: 1"


async def test_sigterm_lets_a_run_finish_and_sends_all_else_to_the_other_worker(deployment):
    url, body = deployment.url, run_input("Count to 100")
    async with open_stream(url, body) as own:
        owner, other = deployment.owner_and_other(await own.until("1 2"))
        owner.terminate()

        async def is_draining():
            return (await ask(f"{deployment.workers[owner]}health")).json()["status"] == "draining"

        await eventually(is_draining)
        for _ in range(2):
            assert said(await post(url, run_input("Count to 1"))) == f"Process {other.pid}, turn 1: 1"
        await own.finish()
    assert_legal(own.events)
    assert said(own.events).endswith(" 99 100")
    await eventually(lambda: owner.poll() is not None)
