"""The `agui-langgraph` command: serve, run and replay."""

import asyncio
import io
import json
import re
import signal
import socket
import time

import pytest

from agui_langgraph.cli import main, recording
from agui_langgraph.cli.replay import replay_app
from agui_langgraph.cli.terminal import Terminal
from tests.cli.conftest import GRAPH
from tests.support import assert_legal, http_client, open_stream, post, run_input, texts


async def test_serve_adds_memory_and_takes_state_keys(launch, connect):
    url, process = await launch("serve", "counter:graph", "--readonly-state", "total")
    await (await connect(url, thread_id="t1")).run("one")

    turn = await (await connect(url, thread_id="t1")).run("two")

    assert (turn.transcript[-1], turn.state) == (("assistant", "Heard 3"), {"total": 3})
    async with http_client() as http:
        assert "<title>" in (await http.get(url, follow_redirects=True)).text
        assert (await http.get(f"{url}health", headers={"Host": "localhost:1"})).status_code == 200
        assert (await http.get(f"{url}health", headers={"Host": "rebound.example"})).status_code == 400
    process.send_signal(signal.SIGINT)
    assert (await process.communicate())[1] == b""


async def test_serve_mounts_each_graph_of_a_langgraph_json(launch, connect):
    url, _ = await launch("serve", "langgraph.json", "--shared-state", "total,turns")
    for name, state in (("one", {"total": 1}), ("two%20b", {"turns": 1})):
        turn = await (await connect(f"{url}{name}/")).run("hi")
        assert (turn.transcript[-1], turn.state) == (("assistant", "Hej 1"), state)
    async with http_client() as http:
        page = await http.get(f"{url}playground/", follow_redirects=True)
        links = (await http.get(f"{page.url}config.json")).json()["links"]
    assert links == {"one": "/one/playground/", "two b": "/two%20b/playground/"}


@pytest.mark.parametrize(
    "target",
    [
        "counter:graph",
        "counter.py",
        "./counter.py:builder",
        "json.py.d/json.py:graph",
        "src/app/make.py:with_config",
        "src/app/make.py:later",
        "langgraph.json:two b",
    ],
)
def test_run_finds_the_graph(project, capsys, target):
    assert main(["run", target, "hi"]) == 0
    assert re.fullmatch(r"\w+\n  (Heard|Hej) 1\n\nDone\.\n", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("arguments", "sentence"),
    [
        (["nowhere.py:graph"], "There is no file nowhere.py."),
        (["nowhere.deep:graph"], "There is no module 'nowhere.deep'"),
        (["src/app:graph"], "is not a module, a Python file or a langgraph.json."),
        (["counter:grahp"], "counter has nothing named 'grahp'. Its compiled graphs: graph."),
        (["counter:os"], "is of type module, not a LangGraph graph."),
        (["needy:graph"], "No module named 'not_installed_anywhere' (needy.py, line 2)."),
        (["src/app/make.py:broken"], "raised KeyError: 'API_KEY' (make.py, line 17)."),
        (["missing.json"], "Cannot read missing.json: No such file or directory."),
        (["empty.json"], "empty.json names no graphs."),
        (["langgraph.json:three"], "has no graph 'three'. It has one, two b."),
        (["."], "Choose one of one, two b"),
        (["counter:graph", "--shared-state", "totl"], "names 'totl', but the graph's state has only"),
        (["counter:graph", "--record", "no/folder.jsonl"], "Cannot write no/folder.jsonl"),
    ],
)
def test_a_bad_target_is_explained_in_a_sentence(project, capsys, arguments, sentence):
    assert main(["run", arguments[0], "hi", *arguments[1:]]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert sentence in line


def test_a_port_in_use_is_explained(project, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["serve", "counter:graph", "--port", str(taken.getsockname()[1])]) == 2
    assert "Address already in use. Try another" in capsys.readouterr().err


def test_a_failed_run_shows_the_error_and_exits_with_1(project, capsys):
    (project / "failing.py").write_text(GRAPH.format(key="total").replace("len(state", "1 / 0 * len(state"))
    assert main(["run", "failing.py", "hi"]) == 1
    assert "Failed: ZeroDivisionError: division by zero" in capsys.readouterr().out


def text_events(message_id, *deltas):
    agent = {"name": message_id, "metadata": {"agentId": message_id}}
    start = {"type": "TEXT_MESSAGE_START", "messageId": message_id, **agent}
    content = [{"type": "TEXT_MESSAGE_CONTENT", "messageId": message_id, "delta": delta} for delta in deltas]
    return [start, *content, {"type": "TEXT_MESSAGE_END", "messageId": message_id}]


def test_the_terminal_streams_one_agent_at_a_time_and_passes_no_control_codes():
    out = io.StringIO()
    terminal = Terminal(out)
    east, west = text_events("east", "a ", "b\nc"), text_events("west", "x ", "\x1b[2Jy")
    events = [event for pair in zip(east, west, strict=True) for event in pair]
    for event in events[:4]:
        terminal.show(event)
    assert out.getvalue() == "east\n  a "
    for event in events[4:]:
        terminal.show(event)
    assert out.getvalue() == "east\n  a b\n  c\n\nwest\n  x \ufffd[2Jy\n"


async def test_a_recorded_run_replays_to_the_stock_client(project, launch, connect, capsys):
    assert await asyncio.to_thread(main, ["run", "demo.py", "How is it?", "--record", "run.jsonl"]) == 0
    shown = capsys.readouterr().out
    assert "\nanalyst\n" in shown
    assert re.search(r"← disk_usage \(success, \d+ ms\)", shown)
    recorded = [json.loads(line) for line in (project / "run.jsonl").read_text().splitlines()[1:]]
    assert_legal(recorded)
    url, _ = await launch("replay", "run.jsonl", "--instant")
    client = await connect(url)

    for _ in ("once", "and again on the same thread"):
        turn = await client.run("Anything")
        assert turn.live_text == texts(recorded)
        assert {m["id"]: m["content"] for m in turn.messages if m["role"] == "assistant"} == texts(recorded)
        assert [m["content"] for m in turn.messages if m["role"] == "user"] == ["How is it?"]
        assert sorted(m["activityType"] for m in turn.messages if m["role"] == "activity") == [
            "line-chart",
            "table",
        ]


def lines_of_recording(pause_ms=0):
    ids = {"threadId": "old", "runId": "old"}
    nested = {"subagentRunId": "s", "metadata": {"agentId": "helper"}}
    events = [
        {"type": "RUN_STARTED", **ids},
        {"type": "SUBAGENT_STARTED", "name": "helper", **nested},
        {"type": "STEP_STARTED", "stepName": "speak", **nested},
        *text_events("m", "Early ", "late"),
        {"type": "STEP_FINISHED", "stepName": "speak", "subagentRunId": "s"},
        {"type": "SUBAGENT_FINISHED", "subagentRunId": "s"},
        {"type": "RUN_FINISHED", **ids, "outcome": {"type": "success"}},
    ]
    timed = [{**event, "timestamp": 1000 + pause_ms * (n > 4)} for n, event in enumerate(events)]
    return [json.dumps(line) for line in ({"format": recording.FORMAT, "version": 1}, *timed)]


@pytest.fixture
def replay(tmp_path, serve):
    async def replay(text, instant=False):
        (tmp_path / "run.jsonl").write_bytes(text.encode())
        return await serve(replay_app(recording.read(tmp_path / "run.jsonl"), instant=instant))

    return replay


async def test_replay_keeps_the_recorded_pace_unless_instant(replay):
    url = await replay("\n".join(lines_of_recording(pause_ms=300)))
    began = time.monotonic()
    await post(url, run_input("hi"))
    assert time.monotonic() - began >= 0.29

    url = await replay("\n".join(lines_of_recording(pause_ms=3_600_000)), instant=True)
    assert texts(await post(url, run_input("hi"))) == {"m": "Early late"}


async def test_a_replay_can_be_stopped(replay):
    url = await replay("\n".join(lines_of_recording(pause_ms=3_600_000)))
    async with open_stream(url, run_input("hi", thread_id="t", run_id="r")) as stream, http_client() as http:
        await stream.until("Early")
        await http.post(f"{url}threads/t/runs/r/cancel")
        await stream.finish()
    assert_legal(stream.events)
    assert stream.events[-1]["outcome"] == {"type": "cancelled"}


async def test_a_recording_that_broke_off_plays_as_far_as_it_goes(replay):
    events = await post(await replay("\ufeff" + "\r\n\r\n".join(lines_of_recording()[:6])), run_input("hi"))
    assert (texts(events), events[-1]["code"]) == ({"m": "Early "}, "recording_incomplete")


@pytest.mark.parametrize(
    ("number", "line", "complaint"),
    [
        (1, '{"format": "agui-langgraph-recording", "version": 2}', "version 2 needs a newer"),
        (1, '{"type": "RUN_STARTED"}', "a recording starts with"),
        (2, '{"type": "STEP_STARTED", "stepName": "x"}', "outside any run"),
        (6, '{"type": "TEXT_MESSAGE_CONTENT", "del', "not valid JSON"),
        (6, "[]", "not a JSON object"),
        pytest.param(6, "[" * 100_000, "nested too deeply", id="deep"),
        (6, '{"type": "TEXT"}', "type is missing or unknown"),
        (6, '{"type": "TEXT_MESSAGE_CONTENT", "messageId": "m"}', "delta: Field required"),
        (6, '{"type": "TEXT_MESSAGE_CONTENT", "messageId": "x", "delta": "a"}', "no earlier line"),
        (6, '{"type": "STATE_DELTA", "delta": [{"op": "remove", "path": "/x"}]}', "no earlier line"),
    ],
)
def test_a_damaged_line_is_reported_by_number(project, capsys, number, line, complaint):
    lines = lines_of_recording()
    lines[number - 1] = line
    (project / "run.jsonl").write_text("\n".join(lines))
    assert main(["replay", "run.jsonl"]) == 2
    assert re.fullmatch(
        rf"agui-langgraph: run.jsonl, line {number}: .*{complaint}.*\n", capsys.readouterr().err
    )
