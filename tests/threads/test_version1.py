"""Threads that the released version stored."""

import gzip
from pathlib import Path

import pytest
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from tests.threads.tabs import Tab, said, worker
from tests.threads.version1_app import OPTIONS, PAINT, THREADS, build

CHAT = ["one", "re one", "look", "from within", "re looked", "three", "re three"]


@pytest.fixture
async def opened():
    async with AsyncSqliteSaver.from_conn_string(":memory:") as saver:
        dump = gzip.decompress(Path(__file__).with_name("version1.sql.gz").read_bytes())
        await saver.conn.executescript(dump.decode())

        async def opened(thread_id):
            graph, model, ran = build(saver)
            return await Tab(worker(graph, **OPTIONS), thread_id).load(), model, ran

        yield opened


@pytest.mark.parametrize("thread_id", THREADS)
async def test_each_opens_whole_and_is_the_same_once_it_is_stored_anew(opened, thread_id):
    tab, _, _ = await opened(thread_id)
    before = await tab.read()
    assert said(before["messages"], ["user"]) == before["state"]["asked"] == THREADS[thread_id]
    assert "SECRET" not in str(before)
    await tab.send(
        "next", resume=[{"interruptId": i["id"], "status": "cancelled"} for i in before["interrupts"]]
    )
    after = await (await opened(thread_id))[0].read()
    for message in after["messages"]:
        message["metadata"].pop("outcome", None) if thread_id == "approval" else None
    assert after["messages"][: len(before["messages"])] == before["messages"]
    assert said(after["messages"])[-2:] == ["next", "re next"]
    assert "SECRET" not in str(after)


async def test_components_and_attribution_are_kept_and_an_action_works(opened):
    tab, model, _ = await opened("chat")
    assert tab.screen == CHAT
    assert {m["content"]: m["name"] for m in tab.messages if m.get("name")}["from within"] == "helper"
    await tab.send(forwardedProps={"action": {"id": "more"}})
    assert "more" in model.seen[-1][-2].text


async def test_a_tab_that_was_open_during_the_upgrade_writes_nothing_by_its_echo(opened):
    tab, _, _ = await opened("chat")
    tab.state = {"tone": "for one", "asked": ["one"]}
    tab.messages = []
    await tab.send("four")
    assert tab.screen == [*CHAT, "four", "re four"]


@pytest.mark.parametrize(("text", "asked"), [("one", ["one"]), ("three", ["one", "look", "three"])])
async def test_regenerating_rewinds_the_state_and_keeps_the_old_branch(opened, text, asked):
    tab, model, _ = await opened("chat")
    await tab.cut_to(text).send()
    assert (tab.state["asked"], tab.state["tone"]) == (asked, f"for {text}")
    assert [m.text for m in model.seen[-1] if m.type == "human" and m.text != "SECRET"] == asked
    assert await tab.branches() == [CHAT[: CHAT.index(text) + 2], CHAT]


async def test_a_pending_approval_is_answered(opened):
    tab, _, ran = await opened("approval")
    [waiting] = (await tab.read())["interrupts"]
    await tab.send(resume=[{"interruptId": waiting["id"], "status": "resolved", "payload": True}])
    assert (waiting["toolCallId"], ran, tab.screen[-1]) == ("pay", ["pay"], "re paid")


async def test_a_pending_call_gets_its_result(opened):
    tab, _, _ = await opened("call")
    assert (await tab.read())["pendingToolCallIds"] == ["paint"]
    tab.messages.append({"id": "r", "role": "tool", "toolCallId": "paint", "content": "blue"})
    assert (await tab.send(tools=PAINT)).screen == ["paint", "re blue"]


async def test_a_failed_turn_goes_on(opened):
    tab, _, ran = await opened("failed")
    assert (await tab.read())["outcome"]["type"] == "error"
    assert ((await tab.send()).screen[-1], ran) == ("re looked", [])


async def test_what_a_summary_replaced_is_still_there(opened):
    tab, _, _ = await opened("summarised")
    assert tab.screen == [text for asked in THREADS["summarised"] for text in (asked, f"re {asked}")]
