import pytest
from playwright.async_api import async_playwright, expect

from tests.support import need
from tests.web.support import CHROMIUM_FLAGS, PuppetModel, Stage, Wire, send, settle

expect.set_options(timeout=20_000)


@pytest.fixture
def puppet():
    return PuppetModel()


@pytest.fixture
def stage():
    return Stage()


@pytest.fixture
def open_stage(stage, visit):
    async def open_stage(**settings):
        page = await visit(stage.app(**settings))
        await send(page, "Go")
        return page

    return open_stage


@pytest.fixture
def relay(teardown):
    """`wire = await relay(url)`: use `wire.url`, then `wire.cut()` and `wire.mend()`."""
    return lambda url: teardown.enter_async_context(Wire(url).open())


@pytest.fixture
async def visit(serve):
    """`page = await visit(app or url)`: the playground in Chromium. An uncaught error fails the test."""
    executable = need("chromium")
    problems = []

    def note_violation(message):
        if "Content Security Policy" in message.text:
            problems.append(message.text)

    async def visit(target, thread=None, status="idle", **options):
        url = target if isinstance(target, str) else await serve(target)
        page = await browser.new_page(**options)
        page.set_default_timeout(timeout=20_000)
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("console", note_violation)
        await page.goto(f"{url}playground" + (f"?thread={thread}" if thread else ""))
        await settle(page, status)
        return page

    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=executable, args=CHROMIUM_FLAGS)
        yield visit
        await browser.close()
    assert problems == []
