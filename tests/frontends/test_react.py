"""The plain React app, in Chromium."""

import re
from pathlib import Path

from langgraph.checkpoint.memory import InMemorySaver
from playwright.async_api import expect

from agui_langgraph import create_app
from tests.graphs import parallel, speaker
from tests.support import eventually
from tests.web.support import PuppetModel


async def send(page, text):
    await page.get_by_label("Message", exact=True).fill(text)
    await page.get_by_role("button", name="Send").dblclick(force=True)


async def shows(page, questions, replies, status="idle"):
    await expect(page.locator(".question p")).to_have_text(questions)
    await expect(page.locator(".reply")).to_have_text(replies)
    await expect(page.locator("main")).to_have_attribute("data-status", status)
    await expect(page.get_by_role("alert")).to_have_text(["", ""])


async def click(page, name):
    await page.get_by_role("button", name=name, exact=True).last.click()


async def test_agents_work_side_by_side_and_stay_so_after_a_reload(open_app):
    page = await open_app("react")
    await send(page, "How is this machine doing?")
    researcher, analyst = page.get_by_label("researcher"), page.get_by_label("analyst")

    for _ in ("live", "reloaded"):
        await expect(page.locator(".reply").last).to_contain_text("Here is how this machine is doing")
        await expect(page.locator("main")).to_have_attribute("data-status", "idle")
        await expect(researcher.locator("summary")).to_have_text("sample_load success")
        await expect(researcher.locator("polyline")).to_have_attribute(
            "points", re.compile(r"^(\S+ ){4}\S+$")
        )
        await expect(analyst.locator("tr")).to_have_count(4)
        one, other = await researcher.bounding_box(), await analyst.bounding_box()
        assert one["y"] == other["y"]
        assert one["x"] < other["x"]
        await page.reload()


async def test_an_approval_outlives_a_reload_and_runs_once(open_app, demo):
    page = await open_app("react")
    await send(page, "Save a report")
    await expect(page.locator(".reply")).to_have_text("Fill in the form, and I will write it.")
    await expect(page.locator("main")).to_have_attribute("data-status", "idle")
    await page.get_by_label("File name").fill("monday.md")
    await click(page, "Save")
    await expect(page.get_by_role("group", name="Run write_report?")).to_contain_text("monday.md")

    await page.reload()
    assert demo.reports() == []
    await page.get_by_role("button", name="Approve").dblclick(force=True)

    await expect(page.locator(".reply").last).to_contain_text("It is in")
    await expect(page.get_by_role("alert")).to_have_text(["", ""])
    assert demo.reports() == ["monday.md"]


async def test_a_reload_in_mid_run_goes_on_and_stop_stops(open_app, demo):
    page = await open_app("react")
    await send(page, "Tell a story")
    await shows(page, ["Tell a story"], ["Once upon a time"], "running")
    await page.reload()
    await shows(page, ["Tell a story"], ["Once upon a time"], "running")
    demo.finish_story()
    story = "Once upon a time they lived happily."
    await shows(page, ["Tell a story"], [story])

    await send(page, "Tell a story")
    await shows(page, ["Tell a story"] * 2, [story, "Once upon a time"], "running")
    await click(page, "Stop")
    await shows(page, ["Tell a story"] * 2, [story, "Once upon a time"], "stopped")
    await eventually(lambda: demo.stories_cancelled == 1)
    await page.reload()
    await shows(page, ["Tell a story"] * 2, [story, "Once upon a time"], "stopped")


async def test_edit_and_regenerate_keep_every_version(open_app, demo):
    page = await open_app("react")
    await send(page, "Say a")
    await shows(page, ["Say a"], ["Answer 1: a."])
    await page.get_by_role("button", name="Regenerate").dblclick()
    await shows(page, ["Say a"], ["Answer 2: a."])
    await click(page, "Edit")
    await page.get_by_label("Edit message").fill("Say b")
    await click(page, "Save")
    await shows(page, ["Say b"], ["Answer 3: b."])

    for shown in ("3 of 3", "2 of 3"):
        await expect(page.locator(".versions")).to_contain_text(shown)
        await click(page, "Previous version")
    await shows(page, ["Say a"], ["Answer 1: a."])
    await send(page, "Say c")

    await shows(page, ["Say a", "Say c"], ["Answer 1: a.", "Answer 4: c."])
    assert [message.text for message in demo.model.seen[-1][1:]] == ["Say a", "Answer 1: a.", "Say c"]


async def test_two_tabs_see_each_others_turns(open_app, open_tab, demo):
    first = await open_app("react")
    await send(first, "Say a")
    await shows(first, ["Say a"], ["Answer 1: a."])
    second = await open_tab(first.url)
    await shows(second, ["Say a"], ["Answer 1: a."])

    await send(second, "Tell a story")
    await shows(first, ["Say a", "Tell a story"], ["Answer 1: a.", "Once upon a time"], "running")
    await click(first, "Stop")
    for page in (first, second):
        await expect(page.get_by_role("status")).to_contain_text("Stopped.")
    await send(first, "Say b")

    questions = ["Say a", "Tell a story", "Say b"]
    for page in (first, second):
        await shows(page, questions, ["Answer 1: a.", "Once upon a time", "Answer 2: b."])
    assert demo.questions() == questions


async def test_threads_are_listed_renamed_and_deleted(open_app, open_tab):
    page = await open_app("react")
    page.on("dialog", lambda dialog: dialog.accept("Renamed"))
    titles = page.locator("nav .title")
    await send(page, "Say a")
    await shows(page, ["Say a"], ["Answer 1: a."])
    other_tab = await open_tab(page.url)
    await click(page, "New thread")
    await shows(page, [], [])
    await send(page, "Say b")
    await shows(page, ["Say b"], ["Answer 2: b."])
    await expect(titles).to_have_text(["Say b", "Say a"])

    await click(page, "Rename")
    await click(page, "Renamed")
    await shows(page, ["Say a"], ["Answer 1: a."])
    await page.locator("li[aria-current=true]").get_by_label("Delete").click()

    await expect(titles).to_have_text(["Say b"])
    await expect(other_tab.get_by_role("status")).to_contain_text("deleted")
    await expect(other_tab.locator(".reply")).to_have_count(0)


async def test_a_token_renders_only_its_own_message(open_app):
    left, right = PuppetModel(), PuppetModel()
    graph = parallel(left=speaker(left), right=speaker(right), checkpointer=InMemorySaver())
    page = await open_app(Path(__file__).parent / "render_counts", create_app(graph))
    for model in (left, right):
        model.say("Earlier", end=True)
        model.say("Now")
    await page.evaluate("client.send('One').then(() => void client.send('Two'))")
    await expect(page.locator("p")).to_have_text(["Earlier", "Earlier", "Now", "Now"])
    await page.evaluate("rendered.length = 0")

    right.say(" more")

    await expect(page.locator("p").last).to_have_text("Now more")
    assert await page.evaluate("rendered") == ["Now more"]
