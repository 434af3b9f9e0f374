"""Graphs whose chat is under another key, and graphs with no chat."""

import importlib.util
import subprocess
import sys
import types
from dataclasses import dataclass
from typing import Annotated, NotRequired, TypedDict

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint
from langgraph.graph import START, MessagesState, StateGraph, add_messages

from agui_langgraph import GraphAdapter, RequestError, create_app
from agui_langgraph.testing import ScriptedModel, collect
from tests.support import http_client


class Topic(TypedDict):
    topic: str
    depth: NotRequired[int]


class Report(TypedDict):
    report: str


class Research(Topic, Report):
    notes: str


def one_node(node, state, **schemas):
    builder = StateGraph(state, **schemas).add_node("work", node, input_schema=state).add_edge(START, "work")
    return builder.compile(checkpointer=InMemorySaver())


def write(state):
    return {"notes": "PRIVATE", "report": f"About {state['topic']}, {state.get('depth', 1)} deep"}


def researcher():
    return one_node(write, Research, input_schema=Topic, output_schema=Report)


def shown(run):
    return [message["content"] for message in run.messages]


@pytest.mark.parametrize("reducer", [add_messages, add_messages(format="langchain-openai")])
async def test_the_only_key_with_add_messages_is_the_chat(reducer):
    class State(TypedDict):
        chat: Annotated[list, reducer]

    adapter = GraphAdapter(one_node(lambda state: {"chat": [AIMessage(f"{len(state['chat'])}")]}, State))
    run = await collect(adapter, "b", after=await collect(adapter, "a"))
    assert shown(run) == ["a", "1", "b", "3"]


async def test_messages_key_chooses_between_two_chats():
    class State(TypedDict):
        chat: Annotated[list, add_messages]
        scratch: Annotated[list, add_messages]

    graph = one_node(lambda state: {"chat": [AIMessage(f"re {state['chat'][-1].text}")]}, State)
    with pytest.raises(RequestError, match="messages_key"):
        await collect(graph, "a")
    assert shown(await collect(GraphAdapter(graph, messages_key="chat"), "a")) == ["a", "re a"]


async def test_typed_text_is_the_input_and_the_output_is_the_reply(serve, connect):
    url = await serve(create_app(researcher()))
    client = await connect(url)
    await client.run("cats")
    turn = await client.run("dogs", forwarded_props={"input": {"depth": "2"}})
    expected = ["cats", "About cats, 1 deep", "dogs", "About dogs, 2 deep"]
    assert [text for _, text in turn.transcript] == expected
    async with http_client() as http:
        stored = await http.get(f"{url}threads/{client.thread_id}")
        custom = (await http.get(f"{url}capabilities")).json()["custom"]
    assert [message["content"] for message in stored.json()["messages"]] == expected
    assert "PRIVATE" not in stored.text + str(turn.events)
    assert (custom["chat"], custom["inputKey"]) == (False, "topic")
    assert list(custom["inputSchema"]["properties"]) == ["topic", "depth"]


async def test_regenerate_gives_the_graph_the_same_form_again():
    adapter = GraphAdapter(researcher())
    first = await collect(adapter, "cats", forwarded_props={"input": {"depth": 4}})
    await collect(adapter, "dogs", after=first, forwarded_props={"input": {"depth": 9}})
    again = await collect(adapter, after=first, messages=first.messages[:1])
    assert shown(again) == ["cats", "About cats, 4 deep"]


async def test_text_with_nowhere_to_go_is_refused_and_names_the_option():
    graph = one_node(write, Research)
    with pytest.raises(RequestError, match="input_key") as refused:
        await collect(graph, "cats")
    assert refused.value.status == 422
    adapter = GraphAdapter(graph, input_key="topic", output_key="report")
    assert shown(await collect(adapter, "cats")) == ["cats", "About cats, 1 deep"]


@pytest.mark.parametrize(
    ("build", "sent", "cause"),
    [
        (lambda: GraphAdapter(researcher()), {"notes": "x"}, "'notes' cannot be set"),
        (lambda: GraphAdapter(researcher()), {"depth": "deep"}, "input.depth"),
        (lambda: GraphAdapter(researcher(), readonly_state=["depth"]), {"depth": 2}, "cannot be set"),
        (lambda: GraphAdapter(one_node(write, Research), input_key="topic"), {"depth": 2}, "cannot be set"),
    ],
)
async def test_the_browser_fills_only_the_declared_input(build, sent, cause):
    with pytest.raises(RequestError, match=cause):
        await collect(build(), "cats", forwarded_props={"input": sent})


async def test_a_structured_output_is_shown_as_data():
    @dataclass
    class Wanted:
        topic: str
        schema: dict

    @dataclass
    class Found:
        info: dict

    @dataclass
    class State(Wanted):
        info: dict | None = None

    def extract(state):
        return {"info": dict.fromkeys(state.schema, state.topic)}

    adapter = GraphAdapter(one_node(extract, State, input_schema=Wanted, output_schema=Found))
    with pytest.raises(RequestError, match="'schema' is required"):
        await collect(adapter, "cats")
    run = await collect(adapter, "cats", forwarded_props={"input": {"schema": {"name": "text"}}})
    assert (run.messages[-1]["activityType"], shown(run)[-1]) == ("agui.data", {"value": {"name": "cats"}})


async def test_a_chat_whose_output_is_a_report():
    class State(MessagesState):
        report: str

    def sum_up(state):
        return {"report": f"About {state['messages'][-1].text}"}

    graph = one_node(sum_up, State, input_schema=MessagesState, output_schema=Report)
    assert shown(await collect(graph, "cats")) == ["cats", "About cats"]


async def test_a_state_of_one_key_is_both_input_and_output():
    graph = one_node(lambda state: {"report": state["report"].upper()}, Report)
    assert shown(await collect(graph, "cats")) == ["cats", "CATS"]


async def test_an_entrypoint_with_a_form():
    @entrypoint(checkpointer=InMemorySaver())
    def essay(wanted: Topic):
        return f"About {wanted['topic']}"

    assert shown(await collect(essay, "cats")) == ["cats", "About cats"]


@pytest.mark.parametrize(
    ("module", "variable", "name"),
    [
        ("tide_tables.graph", "graph", "tide_tables"),
        ("agent", "planner", "planner"),
        ("app", "graph", "LangGraph"),
    ],
)
async def test_an_unnamed_graph_is_named_after_where_it_lives(monkeypatch, module, variable, name):
    def answer(state):
        return {"messages": [AIMessage("ok")]}

    answer.__module__ = module
    graph = one_node(answer, MessagesState)
    monkeypatch.setitem(sys.modules, module, types.SimpleNamespace(**{variable: graph}))
    assert (await collect(graph, "Hi")).messages[-1]["metadata"]["agentId"] == name


async def test_so_is_a_prebuilt_agent_whose_nodes_all_come_from_a_library(monkeypatch, tmp_path):
    (tmp_path / "lazy.py").write_text("raise RuntimeError('Loaded')")
    spec = importlib.util.spec_from_file_location("lazy", tmp_path / "lazy.py")
    lazy = importlib.util.module_from_spec(spec)
    importlib.util.LazyLoader(spec.loader).exec_module(lazy)
    agent = create_agent(ScriptedModel(["ok"]))
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "lazy", lazy)
        patch.setitem(sys.modules, "blocked", None)
        patch.setitem(sys.modules, "tide_tables.agent", types.SimpleNamespace(agent=agent))
        assert (await collect(agent, "Hi")).messages[-1]["metadata"]["agentId"] == "tide_tables"


def test_the_module_that_builds_it_ranks_above_those_that_import_it(tmp_path):
    (tmp_path / "tide_tables.py").write_text(
        "from langchain.agents import create_agent\n"
        "from agui_langgraph.testing import ScriptedModel\n"
        "agent = create_agent(ScriptedModel([]))\n"
    )
    serve = (
        "from tide_tables import agent; import agui_langgraph.served.graph as g; print(g.graph_name(agent))"
    )
    (tmp_path / "server.py").write_text(serve)
    program = f"import multiprocessing, server; {serve}"
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert printed.split() == ["tide_tables"] * 2


class Ticket(TypedDict):
    ticket: dict


class Triaged(Ticket, Report):
    pass


async def test_a_key_that_takes_no_text_reads_it_as_json():
    graph = one_node(
        lambda state: {"report": state["ticket"]["title"]}, Triaged, input_schema=Ticket, output_schema=Report
    )
    assert shown(await collect(graph, '{"title": "Leak"}'))[-1] == "Leak"
    with pytest.raises(RequestError, match="ticket") as refused:
        await collect(graph, "Leak")
    assert refused.value.status == 422


async def test_a_key_that_takes_text_gets_json_as_it_was_typed():
    assert shown(await collect(researcher(), '"1.10"'))[-1] == 'About "1.10", 1 deep'
