"""The browser client, and the stock client with its fetch wrapper, in Node."""

import asyncio
import json
import random
import subprocess
from copy import deepcopy

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessageChunk
from langgraph.checkpoint.memory import InMemorySaver

from agui_langgraph import Limits, create_app
from agui_langgraph.log.catch_up import where_to_start
from agui_langgraph.log.entries import RunInfo
from agui_langgraph.log.run_log import RunLog
from agui_langgraph.middleware import FrontendMiddleware
from agui_langgraph.protocol.transcript import Transcript
from agui_langgraph.testing import ScriptedModel, call
from tests.graphs import add, chat, contents
from tests.support import ROOT, eventually, need, post, run_input, texts
from tests.support.client import VERSIONS, node_process
from tests.support.manual import snippets
from tests.support.programs import JS
from tests.web.support import demo_app

QUESTION = {"id": "u1", "role": "user", "content": "hi"}
# Enough events that a log of SMALL_LOG loses its start, and little enough text that a snapshot fits.
MANY_WORDS = [f"w{n} " for n in range(150)]
SMALL_LOG = Limits(log_bytes=8000)


def node(command, **options):
    return node_process("web-driver.mjs").ask(command, **options)


def digest(messages):
    """What a user would see, whatever order a client keeps results and components in."""
    return {
        message["id"]: (
            message["role"],
            message.get("content") or "",
            [
                (c["function"]["name"], json.loads(c["function"]["arguments"]))
                for c in message.get("toolCalls", ())
            ],
            message.get("metadata", {}).get("agentId"),
        )
        for message in messages
        if message["role"] != "user"
    }


@pytest.mark.parametrize("suite", sorted(path.name for path in JS.glob("*.test.mjs")))
def test_javascript_suite(suite):
    result = subprocess.run([need("node"), "--test", JS / suite], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("version", ["own", *VERSIONS])
async def test_random_cuts_lose_and_double_nothing(serve, version):
    reply = "Grüße an die 世界 🙂 " * 25
    model = ScriptedModel([call("add", {"a": 1, "b": 2}, id="c1"), reply], delay=0.002)
    url = await serve(create_app(create_agent(model, [add])))

    result = await node("runWithCuts", url=url, version=version, seed=11)

    assert result["cuts"] >= 3
    assert [message["content"] for message in result["messages"]] == ["hi", "", "3", reply]
    assert json.loads(result["messages"][1]["toolCalls"][0]["function"]["arguments"]) == {"a": 1, "b": 2}
    assert (result.get("error"), result["warnings"], len(model.seen)) == (None, [], 2)


@pytest.mark.parametrize("version", ["own", *VERSIONS])
async def test_a_cut_that_the_server_answers_with_a_snapshot(serve, relay, puppet, version):
    wire = await relay(await serve(create_app(create_agent(puppet, [add]), limits=SMALL_LOG)))
    running = asyncio.create_task(node("run", url=wire.url, version=version))
    puppet.say(
        "Adding. ",
        AIMessageChunk("", tool_call_chunks=[{"id": "c1", "name": "add", "args": '{"a": 1', "index": 0}]),
    )
    await eventually(lambda: b"TOOL_CALL_ARGS" in wire.downstream)

    wire.cut()
    puppet.say(AIMessageChunk("", tool_call_chunks=[{"args": ', "b": 2}', "index": 0}]), end=True)
    await puppet.say_slowly(*MANY_WORDS, "x" * 3000, *MANY_WORDS)
    await eventually(puppet.queue.empty)
    wire.mend()
    await eventually(lambda: b'"snapshot":true' in wire.downstream or running.done())
    puppet.say("The end.", end=True)
    result = await running

    assert b'"snapshot":true' in wire.downstream
    reply = "".join([*MANY_WORDS, "x" * 3000, *MANY_WORDS, "The end."])
    assert [message["content"] for message in result["messages"]] == ["hi", "Adding. ", "3", reply]
    assert json.loads(result["messages"][1]["toolCalls"][0]["function"]["arguments"]) == {"a": 1, "b": 2}
    assert (result.get("error"), result["warnings"]) == (None, [])


def snapshot_after(events):
    """The frames with which the server's own log stands in for these events."""
    view, log = Transcript([QUESTION]), RunLog(RunInfo("t1", "t1", "r1", protocol_version="1.0"), Limits())
    for event in deepcopy(events):
        view.apply(event)
    log.begin(view)
    log.entries.skip_to(len(events))
    log.rebase()
    log.floor = len(events)
    *unnumbered, last = where_to_start(log, 0).snapshot
    return [*((None, event) for event in unnumbered), (len(events), last)]


@pytest.mark.parametrize("version", ["own", "latest", "1.0.2"])
@pytest.mark.parametrize("question", ["How is this machine doing?", "Draw a table"])
async def test_a_snapshot_fits_in_wherever_the_cut_was(serve, version, question):
    events = await post(
        await serve(demo_app()), run_input(messages=[{**QUESTION, "content": question}], thread_id="t1")
    )
    frames = list(enumerate(events, 1))
    whole = await node("runCanned", version=version, responses=[frames])
    assert len(whole["messages"]) >= 5
    choose = random.Random(5)

    for cut in range(1, len(events) - 1):
        rejoin = choose.randint(cut + 1, len(events) - 1)
        snapshot = snapshot_after(events[:rejoin])
        # The first snapshot is itself cut short, and must leave no trace.
        responses = [frames[:cut], snapshot[:-1], snapshot + frames[rejoin:]]
        result = await node("runCanned", version=version, responses=responses)

        assert (result.get("error"), result["warnings"]) == (None, []), (cut, rejoin)
        assert digest(result["messages"]) == digest(whole["messages"]), (cut, rejoin)
        assert result.get("endedCalls", {}).items() <= whole.get("endedCalls", {}).items(), (cut, rejoin)


@pytest.mark.parametrize("example", [0, 1, 2])
async def test_the_documented_examples_run(serve, example):
    model = ScriptedModel(lambda _: "Fine")
    url = await serve(create_app(chat(model, checkpointer=InMemorySaver())))
    source = snippets("client.md", "js")[example]
    source = source.replace("http://127.0.0.1:8000/", url).replace("@ag-ui/client", "agui-latest")
    source = source.replace("agui-langgraph", (ROOT / "agui_langgraph/web/client/index.js").as_uri())
    process = await asyncio.create_subprocess_exec(need("node"), "--input-type=module", "-e", source, cwd=JS)
    assert await process.wait() == 0
    assert contents(model.seen[0]) == [("human", "How is this machine doing?")]


async def test_abort_run_stops_the_run_on_the_server(serve, relay, puppet):
    wire = await relay(await serve(create_app(chat(puppet))))
    running = asyncio.create_task(node("run", url=wire.url))
    puppet.say("Never-ending")
    await eventually(lambda: b"Never-ending" in wire.downstream)

    await node("abort", url=wire.url)

    assert (await running)["events"][-1]["code"] == "abort"
    await eventually(lambda: puppet.was_cancelled, timeout=Limits().grace_period / 2)


async def test_the_wrapper_ends_an_expired_run_with_an_error(serve, relay, puppet):
    ended = []
    app = create_app(chat(puppet), limits=Limits(retention=0), on_run_end=ended.append)
    wire = await relay(await serve(app))
    running = asyncio.create_task(node("run", url=wire.url))
    puppet.say("Seen")
    await eventually(lambda: b"Seen" in wire.downstream)

    wire.cut()
    puppet.say(" and missed", end=True)
    await eventually(lambda: ended)
    wire.mend()
    result = await running

    assert result["events"][-1]["code"] == "run_expired"
    assert "missed" not in "".join(texts(result["events"]).values())


async def test_the_wrapper_passes_a_refusal_on(serve):
    url = await serve(create_app(chat(ScriptedModel(["Hello"]))))
    error = (await node("run", url=url, threadId="t" * 300))["error"]
    assert (error["status"], error["payload"]["code"]) == (422, "invalid_id")


async def test_the_client_answers_front_end_tools(serve):
    model = ScriptedModel([call("locate", id="c1"), "You are in Oslo."])
    agent = create_agent(model, middleware=[FrontendMiddleware()], checkpointer=InMemorySaver())
    options = {"url": await serve(create_app(agent)), "version": "own"}
    options["input"] = {"tools": [{"name": "locate", "description": "Where the user is."}]}

    assert (await node("run", **options))["pendingToolCallIds"] == ["c1"]
    result = await node("run", **options, steps=[["load"], ["answerTools", {"c1": "Oslo"}]])

    assert contents(model.seen[1])[-1] == ("tool", "Oslo")
    assert (result["messages"][-1]["content"], result["pendingToolCallIds"]) == ("You are in Oslo.", [])


async def test_the_client_carries_the_conversation_for_a_graph_without_memory(serve):
    model = ScriptedModel([call("add", {"a": 1, "b": 2}), "Three.", "Yes."])
    url = await serve(create_app(create_agent(model, [add])))

    await node("run", url=url, version="own", steps=[["send", "Add"], ["send", "Sure?"]])

    assert contents(model.seen[2]) == [
        ("human", "Add"),
        ("ai", ""),
        ("tool", "3"),
        ("ai", "Three."),
        ("human", "Sure?"),
    ]
