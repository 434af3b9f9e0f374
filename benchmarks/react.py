"""What a token costs the React example in a short thread and a long one: `python -m benchmarks.react`.

One token arrives each frame, in headless Chromium. The time is the script's: folding the event, building
the snapshot, and React's render and commit. Layout and painting are left out.
"""

import asyncio
import shutil
import statistics
import tempfile
from pathlib import Path

from playwright.async_api import async_playwright
from starlette.applications import Starlette

from examples.frontends import hosting
from tests.support import serving

TURNS = (50, 500)
TOKENS = 300


async def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        hosting.bundle(Path(__file__).parent / "react_page", Path(folder))
        async with serving(hosting.site(Starlette(), Path(folder))) as url, async_playwright() as playwright:
            browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
            print("| Turns | Messages | First token, ms | Mean, ms | 99th percentile, ms |")
            print("|--:|--:|--:|--:|--:|")
            for turns in TURNS:
                page = await browser.new_page()
                await page.goto(url)
                first, *rest = await page.evaluate(f"measure({turns}, {TOKENS})")
                mean, slow = statistics.mean(rest), statistics.quantiles(rest, n=100)[-1]
                print(f"| {turns} | {4 * turns} | {first:.1f} | {mean:.2f} | {slow:.1f} |")
                await page.close()


if __name__ == "__main__":
    asyncio.run(main())
