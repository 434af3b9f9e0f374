"""examples/simple.html in Chromium."""

from pathlib import Path

from playwright.async_api import async_playwright, expect
from starlette.responses import FileResponse

from agui_langgraph import create_app
from agui_langgraph.testing import ScriptedModel
from tests.graphs import parallel, speaker
from tests.support import need

PAGE = Path(__file__).parents[2] / "examples" / "simple.html"


async def test_the_page_groups_output_by_agent(serve):
    def agent(name, *replies):
        return speaker(ScriptedModel(replies, delay=0.002, tags=[name]))

    poet = agent("poet", "Roses are <b>red</b>", "Violets are blue")
    critic = agent("critic", "It does not scan", ValueError())
    app = create_app(parallel(poet=poet, critic=critic))
    app.add_route("/simple.html", lambda request: FileResponse(PAGE))
    url = await serve(app)

    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=need("chromium"))
        page = await browser.new_page()
        await page.goto(f"{url}simple.html")
        await page.get_by_label("Message").fill("A poem")
        await page.get_by_role("button").click()
        for name, text in [("poet", "Roses are <b>red</b>"), ("critic", "It does not scan")]:
            await expect(page.locator(f"section:has(h2:text('{name}')) p")).to_have_text(
                [text], timeout=30_000
            )

        await expect(page.get_by_label("Message")).to_have_value("", timeout=30_000)
        await page.get_by_label("Message").fill("Another")
        await page.get_by_role("button").click()
        await expect(page.locator("output")).to_contain_text("Something went wrong", timeout=30_000)
