import fcntl
import os
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.async_api import async_playwright, expect

from examples.frontends import hosting
from tests.frontends.support import Demo, Site
from tests.support import free_port, need

PATIENCE_MS = 20_000
expect.set_options(timeout=PATIENCE_MS)

# No name resolves, so nothing can leave this machine.
CHROMIUM_FLAGS = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@pytest.fixture(scope="session")
def packages():
    need("node")
    if not (hosting.HERE / "node_modules").is_dir():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("the front ends are not installed: run `npm ci` in examples/frontends")
    return hosting.HERE / "node_modules"


@pytest.fixture(scope="session")
def bundled(packages, tmp_path_factory):
    """`folder = bundled(app)`: each app is built once, however many workers ask for it."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own

    def bundled(app):
        folder = shared / f"bundle-{Path(app).name}"
        with folder.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (folder / "node_modules").exists():  # the last thing that bundling makes
                shutil.rmtree(folder, ignore_errors=True)
                hosting.bundle(app, folder)
        return folder

    return bundled


@pytest.fixture
def demo(tmp_path):
    return Demo(tmp_path)


@pytest.fixture
def host(bundled, serve, teardown, demo):
    """`site = await host(app, agent=None)`: the app, on the demo's graph or on another served one."""

    async def host(app, agent=None):
        folder, port = bundled(app), free_port()
        site = hosting.site(agent or hosting.demo_agent(demo.graph), folder, f"http://127.0.0.1:{port}/")
        return await teardown.enter_async_context(Site(await serve(site), folder, port))

    return host


@pytest.fixture
async def open_tab():
    """`page = await open_tab(url)`. An uncaught error, or a request to another host, fails the test."""
    problems = []

    def note_request(request):
        if urlsplit(request.url).hostname not in ("127.0.0.1", None):
            problems.append(f"A request for {request.url}")

    async def open_tab(url):
        page = await context.new_page()
        page.on("pageerror", lambda error: problems.append(error.stack or error.message))
        page.on("console", lambda message: print(f"console.{message.type}: {message.text}"))
        await page.goto(url)
        return page

    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=need("chromium"), args=CHROMIUM_FLAGS)
        context = await browser.new_context()
        context.set_default_timeout(PATIENCE_MS)
        context.on("request", note_request)
        yield open_tab
        for page in context.pages:  # pytest shows it if the test has failed
            print(await page.locator("body").aria_snapshot())
        await browser.close()
    assert problems == []


@pytest.fixture
def open_app(host, open_tab):
    """`page = await open_app("react")`. For a second tab: `await open_tab(page.url)`."""

    async def open_app(app, agent=None, query=""):
        return await open_tab((await host(app, agent)).url + query)

    return open_app
