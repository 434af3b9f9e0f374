"""A `RemoteGraph` as a node, against LangGraph's own development server."""

import json
import os
import subprocess
import time

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.pregel.remote import RemoteGraph

from agui_langgraph import create_app
from tests.support import ROOT, free_port, need
from tests.support.services import is_listening, running

FAR_GRAPH = """
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

def answer(state, writer):
    writer("far note")
    heard = [message.text for message in state["messages"] if message.type == "human"]
    if heard[-1] == "ask":
        heard += [interrupt("First?"), interrupt("Second?")]
    return {"messages": [("ai", "heard " + "+".join(heard))]}

graph = StateGraph(MessagesState).add_node(answer).add_edge(START, "answer").compile()
"""


@pytest.fixture(scope="module")
def far_url(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("far"), free_port()
    (folder / "far.py").write_text(FAR_GRAPH)
    (folder / "langgraph.json").write_text(
        json.dumps({"dependencies": ["."], "graphs": {"far": "./far.py:graph"}})
    )
    offline = {
        "LANGGRAPH_CLI_NO_ANALYTICS": "1",
        "LANGGRAPH_NO_VERSION_CHECK": "true",
        "LANGSMITH_TRACING": "false",
    }
    command = [need(str(ROOT / ".venv/agent-server/bin/langgraph")), "dev", "--no-browser", "--no-reload"]
    options = {"cwd": folder, "env": os.environ | offline, "stdout": subprocess.DEVNULL}
    with running(*command, "--port", str(port), **options) as process:
        while not is_listening(port):
            assert process.poll() is None
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"


def holding(node, **options):
    return StateGraph(MessagesState).add_node("far", node).add_edge(START, "far").compile(**options)


def texts(turn):
    return [text for _, text in turn.transcript]


async def test_turns_edits_and_interrupts(far_url, serve, connect):
    """One test, since the server takes long to start and each test process would start its own."""
    remote = RemoteGraph("far", url=far_url, api_key="unused")
    client = await connect(
        await serve(create_app(holding(remote, checkpointer=InMemorySaver()))), thread_id="t1"
    )
    turn = await client.run("a")
    assert turn.said == [("LangGraph", "heard a")]
    assert [event["value"] for event in turn.of_type("CUSTOM")] == ["far note"]
    assert texts(await client.run("b")) == ["a", "heard a", "b", "heard a+b"]

    client.messages = client.messages[:2]
    turn = await client.run("ask")
    for question, payload in (("First?", "x"), ("Second?", "y")):
        [interrupt] = turn.outcome["interrupts"]
        assert interrupt["message"] == question
        turn = await client.run(
            resume=[{"interruptId": interrupt["id"], "status": "resolved", "payload": payload}]
        )
    assert texts(turn) == ["a", "heard a", "ask", "heard a+ask+x+y"]

    nested_without_memory = await connect(await serve(create_app(holding(holding(remote)))))
    assert texts(await nested_without_memory.run("c")) == ["c", "heard c"]

    hidden = await connect(await serve(create_app(holding(remote), hide=["far"])))
    assert "far note" not in str((await hidden.run("d")).events)
