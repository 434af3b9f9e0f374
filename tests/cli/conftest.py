import asyncio
import json
import re
import subprocess
import sys

import pytest

from tests.support import ROOT

COMMAND = [sys.executable, "-m", "agui_langgraph.cli"]
GRAPH = """
import os
from langgraph.graph import START, MessagesState, StateGraph

class State(MessagesState):
    {key}: int

def count(state):
    heard = len(state["messages"])
    return {{"messages": [("ai", f"{{os.environ.get('GREETING', 'Heard')}} {{heard}}")], "{key}": heard}}

builder = StateGraph(State).add_node(count).add_edge(START, "count")
graph = builder.compile(name="counter")
"""
FACTORIES = """
from contextlib import asynccontextmanager
from .agent import builder, graph

def with_config(config):
    assert config["configurable"] == {}
    return graph

async def later():
    return builder

@asynccontextmanager
async def managed():
    yield graph

def broken():
    raise KeyError("API_KEY")
"""
DEMO = """
from examples.demo.graph import build_graph
from examples.demo.script import scripted_model
graph = build_graph(lambda agent: scripted_model(agent, 0))
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A user's folder as the working directory. What is imported from it is forgotten afterwards."""
    files = {
        "counter.py": GRAPH.format(key="total"),
        "json.py.d/json.py": GRAPH.format(key="total"),
        "needy.py": "\nimport not_installed_anywhere",
        "demo.py": DEMO,
        "src/app/__init__.py": "",
        "src/app/agent.py": GRAPH.format(key="turns"),
        "src/app/make.py": FACTORIES,
        ".env": 'GREETING="Hej"\r\n',
        "empty.json": "{}",
        "langgraph.json": json.dumps(
            {
                "dependencies": [".", "langchain"],
                "graphs": {"one": "./counter.py:graph", "two b": {"path": "app.make:managed"}},
                "env": ".env",
            }
        ),
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path, str(ROOT)])
    # Set first, so that the value from .env is undone too.
    monkeypatch.setenv("GREETING", "")
    monkeypatch.delenv("GREETING")
    yield tmp_path
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def launch(project, teardown):
    """`url, process = await launch("serve", ...)`: the real command, on a free port."""

    async def end(process):
        if process.returncode is None:
            process.terminate()
        await process.wait()

    async def launch(*arguments):
        process = await asyncio.create_subprocess_exec(
            *COMMAND, *arguments, "--port", "0", stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        teardown.push_async_callback(end, process)
        line = (await process.stdout.readline()).decode()
        assert line, await process.stderr.read()
        return re.fullmatch(r"Playground: (http://[\d.]+:\d+/)playground/\n", line)[1].replace(
            "0.0.0.0", "127.0.0.1"
        ), process

    return launch
