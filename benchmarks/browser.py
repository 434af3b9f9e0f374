"""How long the playground takes over each frame's batch of events: `python -m benchmarks.browser`.

The real page runs in headless Chromium. Its POST is answered with ready-made frames at a fixed rate,
because a real run would join deltas that pile up and so send fewer events.
"""

import argparse
import asyncio
import itertools
import shutil
import statistics
import time

from playwright.async_api import async_playwright
from starlette.responses import StreamingResponse
from starlette.routing import Route

from agui_langgraph import create_app
from agui_langgraph.http.framing import SSE
from agui_langgraph.protocol.jsonable import encode
from agui_langgraph.testing import ScriptedModel
from tests.graphs import chat
from tests.support import serving
from tests.web.support import CHROMIUM_FLAGS, send

BUDGET_MS = 16
AGENTS = ("analyst", "researcher", "writer")
PROSE = """## A heading

The **quick** brown fox jumps over the `lazy` dog, and a [link](https://example.com/) follows. \
It is the kind of paragraph that a model writes, a few sentences long, with *some* emphasis in it.

- One item with a few words
- Another item with **bold** words

| Host | Load |
|---|--:|
| web-1 | 0.43 |

```python
def add(a, b):
    return a + b
```

"""
MARKDOWN_TABLE = "| Host | Load | Note |\n|---|--:|---|\n" + "".join(
    f"| web-{n:03} | 0.43 | **Fine**, for now. |\n" for n in range(500)
)
WATCH = """() => {
  window.batches = [];
  addEventListener("playground:batch", ({ detail }) => batches.push(detail));
}"""


def markdown(count, text=PROSE, agents=AGENTS):
    """Agents that write at once, four characters an event."""
    tokens = itertools.cycle(text[start : start + 4] for start in range(0, len(text), 4))
    for agent in agents:
        yield {"type": "TEXT_MESSAGE_START", "messageId": agent, "metadata": {"agentId": agent}}
    for token in itertools.islice(tokens, count // len(agents)):
        for agent in agents:
            yield {"type": "TEXT_MESSAGE_CONTENT", "messageId": agent, "delta": token}
    for agent in agents:
        yield {"type": "TEXT_MESSAGE_CONTENT", "messageId": agent, "delta": "\n```\n```\n\nTHE END"}
        yield {"type": "TEXT_MESSAGE_END", "messageId": agent}


def table(count):
    component = {"messageId": "table", "activityType": "table"}
    props = {"title": "Load", "columns": ["Host", "Region", "Load", "Requests"], "rows": []}
    yield {"type": "ACTIVITY_SNAPSHOT", **component, "content": props, "metadata": {"agentId": "analyst"}}
    for n in range(count):
        row = [f"web-{n}", "eu-west", n % 100 / 100, n * 37]
        yield {
            "type": "ACTIVITY_DELTA",
            **component,
            "patch": [{"op": "add", "path": "/rows/-", "value": row}],
        }


def after_history(turns, events):
    messages = []
    for n in range(turns):
        messages.append({"id": f"q{n}", "role": "user", "content": "And then?"})
        messages.append({"id": f"a{n}", "role": "assistant", "content": PROSE, "name": "writer"})
    return [{"type": "MESSAGES_SNAPSHOT", "messages": messages}, *events]


# Name: events, their rate a second, text that shows when all have been drawn, a panel to open.
WORKLOADS = {
    "Markdown, 3 agents": (lambda: markdown(50_000), 5000, "THE END", None),
    "Markdown, 3 agents, timeline open": (lambda: markdown(50_000), 5000, "THE END", "Timeline"),
    "Markdown, 1 agent": (lambda: markdown(50_000, agents=AGENTS[:1]), 5000, "THE END", None),
    "One code block": (
        lambda: markdown(50_000, "~~~\n" + "total += a * b\n" * 15_000, AGENTS[:1]),
        5000,
        "THE END",
        None,
    ),
    "One Markdown table, 500 rows": (
        lambda: markdown(5000, MARKDOWN_TABLE, AGENTS[:1]),
        500,
        "THE END",
        None,
    ),
    "Markdown, after 200 turns": (lambda: after_history(200, markdown(50_000)), 5000, "THE END", None),
    "Table to 5,000 rows": (lambda: table(5000), 500, "5,000 rows", None),
}


def paced_app(events, rate):
    events = [{"type": "RUN_STARTED"}, *events, {"type": "RUN_FINISHED"}]
    frames = [SSE.frame(encode(event), seq) for seq, event in enumerate(events, 1)]

    async def chunks():
        began, sent = time.monotonic(), 0
        while sent < len(frames):
            await asyncio.sleep(0.002)
            due = int((time.monotonic() - began) * rate)
            yield b"".join(frames[sent:due])
            sent = due

    async def run(request):
        return StreamingResponse(chunks(), media_type=SSE.media_type)

    app = create_app(chat(ScriptedModel(["unused"])), playground=True)
    app.routes.insert(0, Route("/", run, methods=["POST"]))
    return app, len(frames)


async def measure(browser, make_events, rate, last_text, panel):
    app, count = paced_app(make_events(), rate)
    async with serving(app) as url:
        page = await browser.new_page(viewport={"width": 1440, "height": 900}, locale="en-US")
        await page.goto(f"{url}playground/")
        await page.wait_for_selector("#welcome")
        if panel:
            await page.get_by_role("button", name=panel).click()
        devtools = await page.context.new_cdp_session(page)
        await devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
        await page.evaluate(WATCH)
        began = time.monotonic()
        await send(page, "Go")
        # Not a locator, whose polling would itself load the page.
        await page.wait_for_function(
            "() => batches.length > 9 && outcome.dataset.status == 'idle'", polling=50, timeout=120_000
        )
        seconds = time.monotonic() - began
        metrics = {m["name"]: m["value"] for m in (await devtools.send("Performance.getMetrics"))["metrics"]}
        batches = await page.evaluate("batches")
        assert last_text in await page.evaluate("conversation.textContent"), (
            "The page did not draw everything."
        )
        await page.close()
    return {
        "Events/s": count / seconds,
        "Batches/s": len(batches) / seconds,
        "Median ms": statistics.median(batches),
        "p99 ms": statistics.quantiles(batches, n=100, method="inclusive")[98],
        "Longest ms": max(batches),
        "CPU ms a batch": 1000 * metrics["TaskDuration"] / len(batches),
        "Main thread CPU %": 100 * metrics["TaskDuration"] / seconds,
    }


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="run the workloads whose name has this in it")
    parser.add_argument("--chromium", default=shutil.which("chromium"), help="default: the one on PATH")
    options = parser.parse_args()
    over_budget = []
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=options.chromium, args=CHROMIUM_FLAGS)
        for name in (name for name in WORKLOADS if options.only in name):
            figures = await measure(browser, *WORKLOADS[name])
            print(
                f"{name:36}" + "  ".join(f"{label} {value:.1f}" for label, value in figures.items()),
                flush=True,
            )
            over_budget += [name] * (figures["p99 ms"] >= BUDGET_MS)
    return f"The 99th percentile is over {BUDGET_MS} ms for: {'; '.join(over_budget)}" if over_budget else 0


if __name__ == "__main__":
    raise SystemExit(asyncio.run(main()))
