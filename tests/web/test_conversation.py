"""Sending, stopping, editing, cuts and reloads, in Chromium."""

import asyncio
import re

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessageChunk
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from playwright.async_api import expect

from agui_langgraph import Limits, create_app, ui
from agui_langgraph.testing import ScriptedModel, call
from tests.graphs import chat, contents, speaker
from tests.support import eventually
from tests.web.support import (
    PuppetModel,
    are_side_by_side,
    ask,
    begin_answer,
    button,
    chat_app,
    message_box,
    reload,
    replies,
    send,
    settle,
)


@pytest.mark.parametrize("through_snapshot", [False, True])
async def test_a_network_cut_in_mid_answer_heals(serve, relay, visit, puppet, through_snapshot):
    wire = await relay(await serve(chat_app(puppet, limits=Limits(log_bytes=8000))))
    page = await visit(wire.url)
    await begin_answer(page, puppet)
    missed = [f"wörd{n} " * 8 for n in range(70)] if through_snapshot else ["a time "]

    wire.cut()
    await expect(page.locator("#outcome")).to_contain_text("Reconnecting")
    # Changes of kind, since a pile of like deltas would be joined and fit the log.
    thought = AIMessageChunk([{"type": "reasoning", "reasoning": "h", "index": 0}])
    puppet.say(*(piece for word in missed for piece in (word, thought)))
    await eventually(puppet.queue.empty)
    wire.mend()
    await expect(page.locator("#outcome span")).to_have_text("Running…")
    puppet.say("the end.", end=True)
    await settle(page)

    await expect(replies(page)).to_have_text([f"Once upon {''.join(missed)}the end."])
    # The run's own stream. The thread's stream opens every run with a snapshot.
    [reconnection] = [
        each for each in wire.responses if re.search(rb"\nid: \d+", each) and b"the end." in each
    ]
    assert (b'"snapshot":true' in reconnection) == through_snapshot


async def test_an_expired_run_keeps_its_text_and_says_so(serve, relay, visit, puppet):
    wire = await relay(await serve(chat_app(puppet, limits=Limits(grace_period=0, retention=0))))
    page = await visit(wire.url)
    await begin_answer(page, puppet)
    wire.cut()
    await eventually(lambda: puppet.was_cancelled)
    await expect(page.locator("#outcome")).to_contain_text("Reconnecting")
    wire.mend()
    await expect(page.get_by_text("Cut short")).to_be_visible()
    await expect(page.get_by_role("button", name="Stop")).to_be_hidden()
    await expect(replies(page)).to_have_text(["Once upon"])


async def test_a_reload_in_mid_run_catches_up_and_can_stop(visit, puppet):
    page = await visit(chat_app(puppet))
    await begin_answer(page, puppet)

    await page.reload()
    puppet.say("a time")

    await expect(replies(page)).to_have_text(["Once upon a time"])
    await expect(page.locator(".bubble")).to_have_text(["Tell me"])
    await page.get_by_role("button", name="Stop").click()
    await settle(page, "stopped")
    assert puppet.was_cancelled


async def test_escape_stops_and_the_next_message_works(visit, puppet):
    page = await visit(chat_app(puppet))
    await begin_answer(page, puppet)

    await page.keyboard.press("Escape")
    await settle(page, "stopped")
    await expect(page.get_by_text("Cut short")).to_be_visible()
    puppet.say("Anew.", end=True)
    await ask(page, "Again")

    await expect(replies(page)).to_have_text(["Once upon", "Anew."])


async def test_regenerate_and_edit_fork_the_thread(visit):
    model = ScriptedModel(["One", "Two", "Two again", "Uno"])
    page = await visit(chat_app(model))
    await ask(page, "first")
    await ask(page, "second")

    await page.get_by_role("button", name="Regenerate").click()
    await expect(replies(page)).to_have_text(["One", "Two again"])
    await page.get_by_role("button", name="Edit").first.click()
    await page.get_by_label("Edit message").fill("primero")
    await page.keyboard.press("Enter")
    await expect(replies(page)).to_have_text(["Uno"])
    await settle(page)

    assert contents(model.seen[2]) == [("human", "first"), ("ai", "One"), ("human", "second")]
    assert contents(model.seen[3]) == [("human", "primero")]
    await page.reload()
    await expect(page.locator(".bubble, .message")).to_have_text(["primero", "Uno"])


async def test_a_refused_message_goes_back_in_the_box(visit):
    page = await visit(chat_app(ScriptedModel(["Hi"]), limits=Limits(body_bytes=500)))
    await send(page, "long " * 200)
    await expect(page.get_by_role("alert")).to_contain_text("Limits.body_bytes")
    await expect(page.get_by_label("Message", exact=True)).to_have_value("long " * 200)
    await expect(page.locator(".bubble")).to_have_count(0)


async def test_enter_belongs_to_the_input_method_while_it_composes(visit):
    model = ScriptedModel(["はい"])
    page = await visit(chat_app(model))
    devtools = await page.context.new_cdp_session(page)

    await devtools.send("Input.imeSetComposition", {"text": "にほん", "selectionStart": 3, "selectionEnd": 3})
    await devtools.send(
        "Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 229}
    )
    await devtools.send("Input.insertText", {"text": "日本"})
    await page.keyboard.press("Shift+Enter")
    await page.keyboard.type("ok")
    await page.keyboard.press("Enter")
    await settle(page)

    assert [contents(seen) for seen in model.seen] == [[("human", "日本\nok")]]


async def test_a_screen_reader_hears_whole_messages(visit, puppet):
    page = await visit(create_app(chat(puppet, name="teller"), playground=True))
    await begin_answer(page, puppet)
    await expect(page.get_by_role("log").locator("p")).to_have_text(["Running…"])
    puppet.say("a time.", end=True)
    await expect(page.get_by_role("log").locator("p")).to_have_text(
        ["Running…", "teller: Once upon a time.", "Finished."]
    )


async def test_only_agents_that_work_at_once_are_side_by_side(visit):
    models = {name: PuppetModel(tags=[name]) for name in ("planner", "east", "west", "editor")}
    builder = StateGraph(MessagesState)
    for name, model in models.items():
        builder.add_node(name, speaker(model))
        model.say(f"I am {name}.", end=True)
    builder.add_edge(START, "planner").add_edge("planner", "east").add_edge("planner", "west")
    builder.add_edge(["east", "west"], "editor")
    page = await visit(create_app(builder.compile(checkpointer=InMemorySaver()), playground=True))
    await ask(page, "Go")

    for _ in ("live", "after a reload"):
        await expect(page.locator(".row h2")).to_have_text(["planner", "east", "west", "editor"])
        await expect(page.locator(".row")).to_have_count(3)
        assert await are_side_by_side(page.locator("[data-agent=east]"), page.locator("[data-agent=west]"))
        await page.reload()


async def test_a_tool_card_shows_arguments_progress_and_result(visit, puppet):
    may_finish = asyncio.Event()

    @tool
    async def copy(path: str) -> str:
        """Copy a file."""
        ui.status("Moving house")
        ui.progress("Copying", done=1, total=4)
        await may_finish.wait()
        return "4 files copied"

    page = await visit(create_app(create_agent(puppet, [copy]), playground=True))
    await send(page, "Copy")
    puppet.say(
        AIMessageChunk(
            "", tool_call_chunks=[{"id": "c1", "name": "copy", "args": '{"path": "/ho', "index": 0}]
        )
    )
    await expect(page.locator(".tool summary")).to_have_text('copy{"path": "/hoPreparing')
    puppet.say(AIMessageChunk("", tool_call_chunks=[{"args": 'me"}', "index": 0}]), end=True)
    await expect(page.get_by_role("progressbar", name="Copying 1 of 4")).to_have_js_property("value", 0.25)
    await expect(page.locator(".lane > header .status")).to_have_text("Moving house")

    may_finish.set()
    puppet.say("Done.", end=True)
    await settle(page)
    await page.locator(".tool summary").click()

    await expect(page.locator(".tool pre")).to_have_text(['{\n  "path": "/home"\n}', "4 files copied"])
    await expect(page.get_by_role("progressbar")).to_be_hidden()


async def test_the_page_follows_the_end_until_the_reader_scrolls_up(visit, puppet):
    page = await visit(chat_app(puppet))
    await send(page, "Go")
    puppet.say("line\n\n" * 80, "first end")
    await expect(page.get_by_text("first end")).to_be_in_viewport()

    await page.evaluate("scroller.scrollTop = 100")
    puppet.say("\n\nline" * 40, end=True)
    await settle(page)

    assert await page.evaluate("scroller.scrollTop") == 100


async def test_stop_during_a_cut_says_so_and_gets_through_later(serve, relay, visit, puppet):
    wire = await relay(await serve(chat_app(puppet)))
    page = await visit(wire.url)
    await begin_answer(page, puppet)

    wire.cut()
    await button(page, "Stop").click()
    await expect(page.locator("#outcome span")).to_contain_text("Not stopped yet")
    assert not puppet.was_cancelled
    wire.mend()

    await settle(page, "stopped")
    assert puppet.was_cancelled


async def test_a_failure_survives_a_reload_and_retry_does_not_run_the_tool_again(visit):
    payments = []

    @tool
    def pay() -> str:
        """Pay the bill."""
        payments.append("paid")
        return "Paid"

    model = ScriptedModel([call("pay"), TimeoutError(), "It is paid.", ValueError(), "Bye"])
    agent = create_agent(model, [pay], checkpointer=InMemorySaver())
    page = await visit(create_app(agent, format_error=lambda _: "Too slow.", playground=True))
    await ask(page, "Pay", "failed")
    await reload(page, "failed")
    await expect(page.locator("#outcome span")).to_have_text(
        "The run failed. Too slow. Trying again may help."
    )

    await button(page, "Retry").click()
    await expect(replies(page)).to_have_text(["It is paid."])
    assert payments == ["paid"]

    await settle(page)
    await ask(page, "Thanks", "failed")
    await ask(page, "Never mind")
    for _ in ("live", "after a reload"):
        await expect(page.locator(".ending")).to_have_text(["", "The run failed. Too slow.", ""])
        await reload(page)


async def test_a_double_click_is_one_action(visit, puppet):
    page = await visit(chat_app(puppet))
    await message_box(page).fill("Tell me")
    # Long enough between the clicks for Stop to take the place of Send.
    await button(page, "Send").dblclick(delay=80)
    puppet.say("One", end=True)
    await settle(page)
    await button(page, "Regenerate").dblclick(delay=80)
    puppet.say("Two", end=True)
    await settle(page)

    await expect(replies(page)).to_have_text(["Two"])
    await expect(page.get_by_role("group", name="Branches")).to_contain_text("2 of 2")
    await expect(page.locator("#notice")).to_be_empty()
    assert not puppet.was_cancelled


async def test_an_edit_to_spaces_is_refused(visit):
    model = ScriptedModel(["Hi"])
    page = await visit(chat_app(model))
    await ask(page, "hello")
    await button(page, "Edit").click()
    await page.get_by_label("Edit message").fill(" \n ")
    await page.keyboard.press("Enter")
    await expect(page.locator(".editor").get_by_role("alert")).to_have_text("A message cannot be empty.")
    await page.keyboard.press("Escape")
    await expect(page.locator(".bubble")).to_have_text("hello")
    assert len(model.seen) == 1


async def test_a_draft_survives_a_reload_until_it_is_sent(visit):
    page = await visit(chat_app(ScriptedModel(["Hi"])))
    await message_box(page).fill("Half a\nthought")
    await reload(page)
    await expect(message_box(page)).to_have_value("Half a\nthought")
    await expect(page.locator("#welcome")).to_be_visible()
    await button(page, "Send").click()
    await expect(replies(page)).to_have_text(["Hi"])
    await reload(page)
    await expect(message_box(page)).to_have_value("")


async def test_a_message_during_a_run_waits_if_the_server_queues(visit, puppet):
    page = await visit(chat_app(puppet, on_busy="queue"))
    await begin_answer(page, puppet)
    await send(page, "And then?")
    await expect(page.get_by_role("list", name="Queued messages")).to_have_text("Queued: And then?")
    puppet.say("a time.", end=True)
    puppet.say("The end.", end=True)
    await expect(page.locator(".bubble, .message")).to_have_text(
        ["Tell me", "Once upon a time.", "And then?", "The end."]
    )
    await expect(page.locator("#queued")).to_be_empty()


async def test_replies_and_code_can_be_copied_and_long_lists_keep_their_numbers(visit):
    reply = "".join(f"{n}. item\n" for n in range(998, 1002)) + "\n```\nls -l\n```"
    page = await visit(chat_app(ScriptedModel([reply])), permissions=["clipboard-read", "clipboard-write"])
    await ask(page, "List")
    await button(page, "Copy reply").click()
    await expect(button(page, "Copied")).to_be_visible()
    assert await page.evaluate("navigator.clipboard.readText()") == reply
    await page.locator(".markdown pre").hover()
    await button(page, "Copy code").click()
    await expect(page.locator("#copy-code")).to_have_text("Copied")
    assert (await page.evaluate("navigator.clipboard.readText()")).strip() == "ls -l"

    room_to_spare = """(list) => {
      const ruler = document.createElement("canvas").getContext("2d");
      ruler.font = getComputedStyle(list).font;
      return parseFloat(getComputedStyle(list).paddingLeft) - ruler.measureText("1001. ").width;
    }"""
    assert await page.locator(".markdown ol").evaluate(room_to_spare) >= 0
