"""What `serve` keeps, shows and refuses, and how options reach the graph."""

import json
import subprocess

import pytest

from agui_langgraph.cli import main
from tests.support import http_client, need

PAYING = """
from dataclasses import dataclass
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.managed import IsLastStep
from langgraph.types import interrupt

@dataclass
class Context:
    currency: str = "EUR"

class State(MessagesState):
    paid: int
    is_last_step: IsLastStep

def pay(state, runtime, config):
    amount = interrupt("How much?") if state["messages"][-1].text == "pay" else 0
    note = config["configurable"].get("note")
    return {"messages": [("ai", f"{amount} {runtime.context.currency} {note!r}")], "paid": amount}

builder = StateGraph(State, context_schema=Context).add_node(pay).add_edge(START, "pay")
graph = builder.compile(checkpointer=InMemorySaver())
"""


@pytest.fixture
def paying(project):
    (project / "paying.py").write_text(PAYING)
    return "paying:graph"


async def read(url):
    async with http_client() as http:
        return (await http.get(url)).json()


async def test_an_approval_outlives_a_restart(project, paying, launch, connect):
    url, process = await launch("serve", paying)
    client = await connect(url, thread_id="t1")
    [question] = (await client.run("pay")).outcome["interrupts"]
    process.kill()
    await process.wait()

    client.url, _ = await launch("serve", paying)
    [listed] = (await read(f"{client.url}threads"))["threads"]
    assert (listed["threadId"], listed["title"], listed["status"]) == ("t1", "pay", "waiting")
    turn = await client.run(
        resume=[{"interruptId": question["id"], "status": "resolved", "payload": 5}],
        forwarded_props={"context": {"currency": "NOK"}},
    )
    assert (turn.transcript[-1], turn.state) == (("assistant", "5 NOK None"), {"paid": 5})

    subprocess.run([need("git"), "init", "--quiet"], check=True)
    assert list(project.glob(".agui-langgraph/*.sqlite"))
    assert ".agui-langgraph" not in subprocess.check_output(["git", "status", "--short"], text=True)


async def test_another_address_shows_no_threads_state_or_context(project, paying, launch, connect):
    url, _ = await launch("serve", paying, "--host", "0.0.0.0", "--memory")
    turn = await (await connect(url)).run("hi", forwarded_props={"context": {"currency": "NOK"}})
    assert (turn.transcript[-1], turn.state) == (("assistant", "0 EUR None"), {})
    assert (await read(f"{url}threads"))["code"] == "listing_needs_authentication"
    assert not (project / ".agui-langgraph").exists()


def test_an_auth_that_would_be_ignored_is_refused_off_loopback(project, capsys):
    config = {"graphs": {"one": "./counter.py:graph"}, "auth": {"path": "./auth.py:auth"}}
    (project / "langgraph.json").write_text(json.dumps(config))
    assert main(["serve", "langgraph.json", "--host", "0.0.0.0"]) == 2
    assert "sets up `auth`" in capsys.readouterr().err


async def test_reload_serves_new_code_on_the_same_port_and_threads(project, paying, launch, connect):
    url, process = await launch("serve", paying, "--reload")
    client = await connect(url)
    await client.run("one")
    (project / "paying.py").write_text(PAYING.replace('"EUR"', '"dollars"'))
    assert await process.stdout.readline() == b"Restarting: paying.py changed.\n"
    assert url in (await process.stdout.readline()).decode()
    client.messages = []
    turn = await client.run("two")
    assert [text for _, text in turn.transcript] == ["one", "0 EUR None", "two", "0 dollars None"]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--context", "currency=NOK", "--config", "note=3"], "0 NOK 3"),
        (["--context", '{"currency": "a=b"}', "--config", "note=1.10"], "0 a=b '1.10'"),
        (["--config", '{"configurable": {"note": "x"}, "recursion_limit": 9}'], "0 EUR 'x'"),
    ],
)
def test_context_and_config(paying, capsys, flags, said):
    assert main(["run", paying, "hi", *flags]) == 0
    assert capsys.readouterr().out.startswith(f"paying\n  {said}\n")


def test_a_misspelt_context_field_is_named(paying, capsys):
    assert main(["run", paying, "hi", "--context", "curency=NOK"]) == 2
    assert "'curency', but the graph's context schema has only ['currency']" in capsys.readouterr().err
