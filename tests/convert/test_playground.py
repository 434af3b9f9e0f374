"""What a real provider class says, in Chromium, live and after a reload."""

from playwright.async_api import expect

from tests.convert.support import models
from tests.support.provider_formats import PAGE, REFUSAL
from tests.support.providers import Answer
from tests.web.conftest import visit as visit
from tests.web.support import ask, reload


@models("anthropic", among=["anthropic"])
async def test_the_page_shows_sources_the_providers_tool_a_refusal_and_a_file_left_out(agent_url, visit):
    searching = Answer(["It is ", "at noon", "."], before_tool="I will look.", cites="at noon")
    url, _ = await agent_url(searching, Answer(ending="refused"), playground=True)
    page = await visit(url)
    await page.locator("input[type=file]").first.set_input_files(
        {"name": "clip.mp4", "mimeType": "video/mp4", "buffer": b"film"}
    )
    await expect(page.get_by_text("clip.mp4")).to_be_visible()
    await ask(page, "Tides?")
    await expect(page.locator("sup.cite")).to_be_visible()
    await ask(page, "Do harm")

    async def check():
        await expect(page.get_by_role("link", name=f"Source 1: {PAGE['title']}")).to_have_attribute(
            "href", PAGE["url"]
        )
        await expect(page.locator("p:has(sup.cite)")).to_have_text("It is at noon1.")
        for text in ("web_search", REFUSAL, "The model refused.", "The model did not get clip.mp4."):
            await expect(page.get_by_role("main").get_by_text(text).first).to_be_visible()

    await check()
    await reload(page)
    await check()
