"""The examples, started the way their docstrings say."""

import importlib
import json
import re
import subprocess
import sys

import pytest

from examples import minimal
from tests.support import (
    ROOT,
    assert_legal,
    eventually,
    free_port,
    http_client,
    is_up,
    need,
    parse_frames,
    run_input,
)
from tests.support.providers import Answer, Provider

DEMO = [sys.executable, "-m", "examples.demo"]


async def test_minimal(serve, connect):
    client = await connect(await serve(minimal.app))
    assert (await client.run("one")).said == [("echo", "You said: one")]
    assert (await client.run("two")).said == [("echo", "You said: two")]


@pytest.mark.parametrize("route", ["agent/", "chat"])
async def test_fastapi(serve, connect, monkeypatch, route):
    monkeypatch.setenv("API_TOKEN", "secret")
    url = await serve(importlib.import_module("examples.fastapi_app").api) + route
    client = await connect(url, headers={"Authorization": "Bearer secret"})
    assert (await client.run("Hello")).said == [("echo", "You said: Hello")]
    async with http_client() as http:
        for headers in ({}, {"Authorization": "Bearer wrong"}):
            assert (await http.post(url, json=run_input(), headers=headers)).status_code == 401


@pytest.fixture
def start_demo(teardown):
    async def start_demo(*arguments):
        """The running demo's address, and what it printed."""
        port = free_port()
        command = [*DEMO, "--port", str(port), "--delay", "0.002", *arguments]
        process = teardown.enter_context(
            subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True)
        )
        teardown.callback(process.terminate)
        banner = ""
        for line in process.stdout:
            banner += line
            if "curl" in line:
                break
        url = f"http://127.0.0.1:{port}/"
        await eventually(lambda: is_up(f"{url}health"))
        return url, banner

    return start_demo


async def test_what_the_demo_prints_works(start_demo):
    need("curl")
    _, banner = await start_demo()
    assert "scripted" in banner
    assert await is_up(re.search(r"http\S+/playground/", banner)[0])
    curl = subprocess.run(re.search("curl .*", banner)[0], shell=True, capture_output=True, text=True)
    events = [frame.event for frame in parse_frames(curl.stdout)]
    assert_legal(events)
    assert events[-1]["outcome"] == {"type": "success"}


async def test_the_demo_reports_real_figures_from_parallel_agents(start_demo, connect):
    url, _ = await start_demo()
    client = await connect(url)
    for _ in range(2):
        turn = await client.run("How is this machine doing?")
        assert {agent for agent, _ in turn.said} == {"supervisor", "researcher", "analyst"}
        assert "scripted" in turn.said[0][1]
        nesting = [event["type"] for event in turn.of_type("SUBAGENT_STARTED", "SUBAGENT_FINISHED")]
        assert nesting[:2] == ["SUBAGENT_STARTED"] * 2

        names = {event["toolCallId"]: event["toolCallName"] for event in turn.of_type("TOOL_CALL_START")}
        results = {names[event["toolCallId"]]: event["content"] for event in turn.of_type("TOOL_CALL_RESULT")}
        summary = turn.said[-1][1]
        assert f"{json.loads(results['disk_usage'])['free_gb']} GB" in summary
        assert f"{json.loads(results['sample_load'])['cores']} cores" in summary


async def test_the_demo_takes_a_real_model(start_demo, serve, connect, monkeypatch):
    provider = Provider(Answer(["All", " is well"]))
    monkeypatch.setenv("ANTHROPIC_API_URL", await serve(provider, lifespan="off"))
    monkeypatch.setenv("ANTHROPIC_API_KEY", "unused")
    url, banner = await start_demo("--model", "anthropic:mock")
    assert "scripted" not in banner
    assert (await (await connect(url)).run("Hello")).said == [("supervisor", "All is well")]
    assert {"ask_researcher", "ask_analyst"} <= {tool["name"] for tool in provider.requests[0]["tools"]}


def test_the_demo_explains_a_model_it_cannot_load():
    failed = subprocess.run([*DEMO, "--model", "nonsense"], cwd=ROOT, capture_output=True, text=True)
    assert failed.returncode == 2
    assert "cannot load nonsense" in failed.stderr
