"""The docs' shell lines and JSON samples, as they are written but for their ports."""

import asyncio
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from agui_langgraph import create_app
from agui_langgraph.cli import recording
from agui_langgraph.testing import ScriptedModel
from tests.graphs import chat, parallel, speaker
from tests.support import (
    ROOT,
    eventually,
    free_port,
    http_client,
    is_up,
    need,
    open_stream,
    parse_frames,
    post,
    run_input,
    texts,
)
from tests.support.manual import PAGES, snippets
from tests.support.services import RedisServer, postgres

PROGRAMS = Path(sys.executable).parent
LINES = [line for page in PAGES for block in snippets(page, "sh") for line in block.splitlines()]


def line_with(words):
    [line] = [line.partition(" #")[0] for line in LINES if words in line]
    return line


async def start(script, cwd, **options):
    path = os.pathsep.join([str(PROGRAMS), os.environ["PATH"], "/usr/sbin"])
    env = {**os.environ, "PATH": path, "NO_PROXY": "*"}
    return await asyncio.create_subprocess_exec("sh", "-ec", script, cwd=cwd, env=env, **options)


async def output_of(script, cwd=ROOT):
    process = await start(script, cwd, stdout=subprocess.PIPE)
    output, _ = await process.communicate()
    assert process.returncode == 0
    return output.decode()


@asynccontextmanager
async def listening(script, cwd, *ports):
    process = await start(script, cwd, start_new_session=True)
    try:
        for port in ports:
            await eventually(lambda port=port: is_up(f"http://127.0.0.1:{port}/playground/"), timeout=60)
        yield f"http://127.0.0.1:{ports[-1]}/"
    finally:
        os.killpg(process.pid, signal.SIGTERM)
        await process.wait()


async def said(url, text):
    return list(texts(await post(url, run_input(text))).values())


@pytest.mark.parametrize("line", [line for line in LINES if line.startswith("pip install")])
def test_what_is_to_be_installed_resolves(line):
    # Offline, since the `dev` extra has installed every package that the manual names.
    command = [sys.executable, "-m", "uv", *shlex.split(line, comments=True), "--dry-run"]
    command += ["--offline", "--no-cache", "--python", sys.executable]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "does not have an extra" not in done.stderr


async def test_the_readmes_program_streams_an_answer(tmp_path):
    (tmp_path / "app.py").write_text(*snippets("README.md", "python"))
    port = free_port()
    async with listening(f"{line_with('uvicorn app:app')} --port {port}", tmp_path, port) as url:
        assert await said(url, "Hi") == ["You said: Hi"]


async def test_make_demo():
    need("make")
    port = free_port()
    async with listening(f"{line_with('make demo')} ARGS='--port {port} --delay 0'", ROOT, port) as url:
        assert len(await said(url, "How is this machine doing?")) > 1


async def test_serve_run_and_replay(tmp_path):
    for name in ("my_module.py", "agent.py"):
        shutil.copy(ROOT / "examples/minimal.py", tmp_path / name)
    port = free_port()
    async with listening(f"{line_with('langgraph serve')} --port {port}", tmp_path, port) as url:
        assert await said(url, "Hi") == ["You said: Hi"]
    assert "You said: Hello" in await output_of(line_with("langgraph run"), tmp_path)
    port = free_port()
    async with listening(f"{line_with('langgraph replay')} --port {port}", tmp_path, port) as url:
        assert await said(url, "Anything") == ["You said: Hello"]


async def test_curl(serve):
    need("curl")
    # Many replies, so that a run has more than 41 events however its deltas are joined.
    nodes = {f"node{number}": speaker(ScriptedModel(lambda _: "word")) for number in range(20)}
    url = await serve(create_app(parallel(**nodes)))
    simple = await output_of(line_with("8000/simple").replace("localhost:8000/", url))
    assert "".join(frame.event.get("delta", "") for frame in parse_frames(simple)) == "word" * 20

    whole = await output_of(line_with("protocolVersion").replace("localhost:8000/", url))
    events = [frame.event for frame in parse_frames(whole)]
    tail = await output_of(line_with("Last-Event-ID").replace("http://127.0.0.1:8000/", url))
    assert [frame.event for frame in parse_frames(tail)] == events[41:] != []


async def test_two_workers_behind_nginx(tmp_path, teardown):
    need("nginx")
    redis = await teardown.enter_async_context(RedisServer())
    database = await teardown.enter_async_context(postgres())
    ports = {str(example): free_port() for example in (8001, 8002, 8000)}
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    config = tmp_path / "examples/deploy/nginx.conf"

    def with_our_addresses(text):
        text = re.sub(r"\b800[012]\b", lambda port: str(ports[port[0]]), text)
        return re.sub(r"postgresql://\S+", database, text).replace("redis://127.0.0.1:6379", redis.url)

    config.write_text(with_our_addresses(config.read_text()))
    _install, script = snippets("deployment.md", "sh")[0].split("\n", 1)
    async with listening(with_our_addresses(script), tmp_path, *ports.values()) as url:
        [answer] = await said(url, "Count to 3")
    assert answer.endswith("1 2 3")


def test_the_sample_recording_opens(tmp_path):
    (path := tmp_path / "run.jsonl").write_text(*snippets("playground.md", "json"))
    assert [run.start["runId"] for run in recording.read(path)] == ["r1"]


async def test_the_sample_thread_is_what_the_route_answers(serve):
    url = await serve(create_app(chat(ScriptedModel([[60, "late"]]), checkpointer=InMemorySaver())))
    async with open_stream(url, run_input(thread_id="t1", run_id="r1")), http_client() as http:
        thread = (await http.get(f"{url}threads/t1")).json()
    assert thread["state"].keys() == {"_agui"}
    assert thread | {"messages": [], "state": {"_agui": "..."}} == json.loads(*snippets("events.md", "json"))
