"""The MCP example: a real server in its own process, behind LangChain's adapter."""

import asyncio
import json
import subprocess
import sys

import pytest
from langchain.agents import create_agent
from langchain.mcp import MCPAdapter
from langchain_core.messages import AIMessage, ToolMessage

from agui_langgraph import create_app
from agui_langgraph.testing import ScriptedModel, call, collect
from agui_langgraph.ui.mcp import ProgressClient
from examples.mcp_files.agent import ROOT, file_agent
from examples.mcp_files.server import build_server
from examples.mcp_files.writer import CHUNK_BYTES, Refused, Writer
from tests.support import eventually, free_port, is_up, open_stream, run_input
from tests.ui.support import custom

CONTENT = "0123456789" * 1000


def obeys(messages):
    """Makes the calls that the user's message lists."""
    if isinstance(messages[-1], ToolMessage):
        return messages[-1].text
    writes = json.loads(messages[-1].text)
    return AIMessage(
        "", tool_calls=[call("write_file", write, id=write["name"]).tool_calls[0] for write in writes]
    )


def asking(*names, content=CONTENT):
    return json.dumps([{"name": name, "content": content, "request_id": name} for name in names])


def files(folder):
    """All but the lock and the receipts."""
    return {path.name: path.read_text() for path in [*folder.glob("[!.]*"), *folder.glob(".writer/draft")]}


async def ignore(written, total):
    pass


async def test_progress_reaches_its_own_call_and_client(serve, connect, tmp_path):
    async with file_agent(ScriptedModel(obeys), tmp_path, 0.01) as agent:
        url = await serve(create_app(agent))
        one, other = await connect(url), await connect(url)
        turns = await asyncio.gather(one.run(asking("a.txt", "b.txt")), other.run(asking("c.txt")))
        repeat = await one.run(asking("c.txt"))
    for turn, names in zip(turns, (["a.txt", "b.txt"], ["c.txt"]), strict=True):
        assert sorted(custom(turn, "agui.progress"), key=lambda report: report["toolCallId"]) == [
            {"message": f"Writing {name}", "done": done, "total": 10_000, "toolCallId": name}
            for name in names
            for done in (4096, 8192, 10_000)
        ]
    assert files(tmp_path) == dict.fromkeys(["a.txt", "b.txt", "c.txt"], CONTENT)
    assert repeat.said[-1][1] == "This request has already written c.txt."
    assert not custom(repeat, "agui.progress")


async def test_a_stop_leaves_no_half_written_file_and_frees_the_lock(serve, tmp_path):
    (tmp_path / "a.txt").write_text("as it was")
    async with file_agent(ScriptedModel(obeys), tmp_path, 60) as agent:
        async with open_stream(await serve(create_app(agent)), run_input(asking("a.txt"))) as stream:
            await stream.until("CUSTOM")
            assert "draft" in files(tmp_path)
        await eventually(lambda: files(tmp_path) == {"a.txt": "as it was"})
        assert await Writer(tmp_path).write("a.txt", "new", "a.txt", ignore) == "Wrote 3 bytes to a.txt."


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_clients_own_progress_handler_still_works(tmp_path, mode):
    heard = []

    async def hear(done, total, message):
        heard.append(done)

    client = ProgressClient(build_server(Writer(tmp_path, 0.01)), progress_handler=hear, mode=mode)
    async with client:
        await client.call_tool("write_file", json.loads(asking("a.txt"))[0])
    assert heard == [4096, 8192, 10_000]
    run = await collect(
        create_agent(ScriptedModel(obeys), await MCPAdapter(client).list_tools()), asking("b.txt")
    )
    assert [e["value"]["done"] for e in run.events if e["type"] == "CUSTOM"] == [4096, 8192, 10_000]


@pytest.mark.parametrize("name", ["../out.txt", "sub/in.txt", "..", ".writer", "", "a\n", "a" * 300])
async def test_only_plain_names_are_written(tmp_path, name):
    with pytest.raises(Refused, match="not a plain file name"):
        await Writer(tmp_path / "folder").write(name, "text", "r", ignore)
    assert not list(tmp_path.iterdir())


async def test_a_link_is_replaced_rather_than_followed(tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "outside").write_text("safe")
    (tmp_path / "folder/link").symlink_to(tmp_path / "outside")
    await Writer(tmp_path / "folder").write("link", "new", "r", ignore)
    assert (tmp_path / "outside").read_text() == "safe"


async def test_writers_take_turns_and_a_request_writes_once(tmp_path):
    order = []

    async def write(name, request_id):
        async def note(written, total):
            order.append(name)

        return await Writer(tmp_path, 0.01).write(name, name * 2 * CHUNK_BYTES, request_id, note)

    await asyncio.gather(write("a", "1"), write("b", "2"), write("a", "1"))
    assert order == ["a", "a", "b", "b"]
    with pytest.raises(Refused, match="used for another write"):
        await write("c", "1")


async def test_the_example_runs_as_a_command(connect, teardown, tmp_path):
    port = free_port()
    command = [sys.executable, "-m", "examples.mcp_files", tmp_path, "--port", str(port), "--pause", "0"]
    teardown.callback(teardown.enter_context(subprocess.Popen(command, cwd=ROOT)).terminate)
    await eventually(lambda: is_up(f"http://127.0.0.1:{port}/health"), timeout=60)
    turn = await (await connect(f"http://127.0.0.1:{port}/")).run("Go")
    assert turn.said[-1][1] == f"Wrote {(tmp_path / 'squares.txt').stat().st_size} bytes to squares.txt."
