"""The list of threads, branches, other tabs, and threads that are not there."""

import re

from langgraph.checkpoint.memory import InMemorySaver
from playwright.async_api import expect

from agui_langgraph import create_app
from agui_langgraph.testing import ScriptedModel
from tests.graphs import chat, contents
from tests.support import http_client
from tests.web.support import ask, begin_answer, button, chat_app, reload, replies, settle


def echo():
    return ScriptedModel(lambda messages: f"About {messages[-1].text}")


def titles(page):
    return page.locator("#threads .title")


async def open_thread(page, name):
    async with page.expect_navigation():
        await page.get_by_role("link", name=name).click()


async def test_threads_are_listed_opened_renamed_and_deleted(visit):
    page = await visit(chat_app(echo(), single_user=True))
    await ask(page, "bees")
    first_address = page.url
    await open_thread(page, "New thread")
    await settle(page)
    await ask(page, "wasps")
    await expect(titles(page)).to_have_text(["wasps", "bees"])

    await button(page, "Rename bees").click()
    await page.get_by_label("Title").fill("  ")
    await page.keyboard.press("Enter")
    await expect(page.locator("#threads").get_by_role("alert")).to_have_text("Enter a title.")
    await page.get_by_label("Title").fill("<b>Hive</b>")
    await page.keyboard.press("Enter")
    await open_thread(page, "<b>Hive</b>")
    await expect(replies(page)).to_have_text(["About bees"])

    await button(page, "Delete wasps").click()
    await button(page, "Cancel").click()
    await button(page, "Delete <b>Hive</b>").click()
    async with page.expect_navigation():
        await button(page, "Delete").click()
    await expect(titles(page)).to_have_text(["wasps"])
    await expect(page.locator("#welcome")).to_be_visible()

    await page.goto(first_address)
    await expect(page.locator("#outcome span")).to_have_text("This thread has been deleted.")
    await expect(page.locator("#welcome")).to_be_hidden()


async def test_a_run_goes_on_while_the_user_is_in_another_thread(visit, puppet):
    page = await visit(chat_app(puppet, single_user=True))
    await begin_answer(page, puppet)
    await expect(titles(page)).to_have_text(["Tell me"])
    async with page.expect_response(re.compile("/runs/.*/events")):
        await open_thread(page, "New thread")
    await expect(page.locator("#threads .detail")).to_have_text("Running")
    puppet.say("a time.", end=True)
    await open_thread(page, "Tell me")
    await expect(replies(page)).to_have_text(["Once upon a time."])


async def test_arrows_lead_between_branches_and_a_message_goes_on_along_the_one_shown(visit):
    model = echo()
    page = await visit(chat_app(model))
    await expect(button(page, "Threads")).to_be_hidden()
    await ask(page, "bees")
    await button(page, "Edit").click()
    await page.get_by_label("Edit message").fill("wasps")
    await page.keyboard.press("Enter")
    branches = page.get_by_role("group", name="Branches")
    await expect(branches).to_contain_text("2 of 2")
    await settle(page)

    await button(page, "Previous branch").click()
    await expect(branches).to_contain_text("1 of 2")
    await expect(button(page, "Previous branch")).to_be_focused()
    await ask(page, "honey")

    assert contents(model.seen[-1]) == [("human", "bees"), ("ai", "About bees"), ("human", "honey")]
    await reload(page)
    await button(page, "Next branch").click()
    await expect(replies(page)).to_have_text(["About wasps"])


async def test_another_tab_shows_a_turn_as_it_happens(serve, visit, puppet):
    url = await serve(chat_app(puppet))
    writer, watcher = await visit(url, thread="shared"), await visit(url, thread="shared")
    await begin_answer(writer, puppet)
    await expect(watcher.locator(".bubble, .message")).to_have_text(["Tell me", "Once upon"])
    await expect(watcher.locator("#missing")).to_be_hidden()
    await button(watcher, "Stop").click()
    await settle(writer, "stopped")


async def test_a_thread_that_is_lost_or_cannot_be_read_says_why(visit):
    class FailingSaver(InMemorySaver):
        is_down = True

        async def aget_tuple(self, config):
            if self.is_down:
                raise ConnectionError
            return await super().aget_tuple(config)

    saver = FailingSaver()
    page = await visit(create_app(chat(echo(), checkpointer=saver), playground=True), "old", "unavailable")
    await expect(page.locator("#outcome span")).to_contain_text(
        re.compile("could not be loaded.*cannot be reached")
    )
    saver.is_down = False
    await page.reload()
    await expect(page.locator("#missing")).to_contain_text("The server has nothing under this address")
    await expect(page.locator("#missing")).to_be_visible()
    await expect(page.locator("#welcome")).to_be_hidden()


async def test_a_long_thread_opens_at_its_end_and_shows_earlier_turns_on_request(serve, visit):
    url = await serve(chat_app(echo()))
    async with http_client() as http:
        for n in range(52):
            message = {"id": f"m{n}", "role": "user", "content": f"turn {n}"}
            body = {
                "threadId": "long",
                "runId": f"r{n}",
                "messages": [message],
                "forwardedProps": {"intent": "send"},
            }
            (await http.post(url, json=body)).raise_for_status()
    page = await visit(url, thread="long")
    await expect(page.get_by_text("About turn 51")).to_be_in_viewport()
    await expect(page.locator(".bubble")).to_have_count(50)
    await button(page, "Show earlier turns").click()
    await expect(page.locator(".bubble")).to_have_text([f"turn {n}" for n in range(52)])
    await expect(page.get_by_text("About turn 2", exact=True)).to_be_in_viewport()
    await expect(button(page, "Show earlier turns")).to_be_hidden()
