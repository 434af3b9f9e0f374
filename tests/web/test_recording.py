from playwright.async_api import expect

from agui_langgraph.cli import recording
from agui_langgraph.cli.replay import replay_app
from agui_langgraph.http.playground import Playground
from tests.web.support import ask, demo_app, replies, settle


async def save_a_report(page):
    await ask(page, "Save a report")
    await page.get_by_role("button", name="Save", exact=True).click()
    await page.get_by_role("button", name="Approve").click()
    await settle(page)
    return await replies(page).all_inner_texts()


async def test_what_the_page_saves_replays_in_the_page_run_by_run(visit, tmp_path):
    page = await visit(demo_app(tmp_path))
    live = await save_a_report(page)
    await page.get_by_role("button", name="Timeline").click()
    async with page.expect_download() as saving:
        await page.get_by_role("button", name="Save recording").click()
    runs = recording.read(await (await saving.value).path())
    assert [run.question for run in runs] == ["Save a report"] * 3

    page = await visit(replay_app(runs, instant=True, playground=Playground()))

    await expect(page.locator("#replay")).to_contain_text("Run 1 of 3 is next.")
    assert await save_a_report(page) == live
    await expect(page.locator("#replay")).to_contain_text("That was the end of the recording.")
    await page.reload()
    await expect(replies(page)).to_have_text(live)
