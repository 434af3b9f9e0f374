"""An odd reply in Chromium. tests/web/test_models.py has sources, endings, audio and files."""

from playwright.async_api import expect

from tests.convert.support import ODD_REPLY, models
from tests.support.providers import Answer
from tests.web.conftest import visit as visit
from tests.web.support import ask, reload, replies


@models(among=["openai-chat"])
async def test_the_page_shows_an_odd_reply_whole_and_a_refusal_without_words(agent_url, visit):
    url, _ = await agent_url(ODD_REPLY, Answer(["Done"]), Answer(ending="refused"), playground=True)
    page = await visit(url)
    await ask(page, "Add")
    await ask(page, "Do harm")
    for _ in ("live", "after a reload"):
        await expect(replies(page)).to_have_text(["Hi 🌍", "Done", "The model declined to answer."])
        await expect(page.locator(".tool")).to_contain_text(["Done", "Done"])
        await expect(page.get_by_role("main")).to_contain_text("musing")
        await reload(page)
