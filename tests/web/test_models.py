"""What real model classes say and are sent, in Chromium. The providers are loopback mocks."""

import base64
import re

from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from playwright.async_api import expect

from agui_langgraph import Limits, create_app
from agui_langgraph.testing import ScriptedModel
from tests.graphs import chain
from tests.support import eventually
from tests.support.providers import Answer, Endless, provider_model
from tests.web.support import (
    ask,
    button,
    chat_app,
    message_box,
    reload,
    replies,
    send,
    settle,
)

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
GIVE_FILE = """(target, [type, name]) => {
  const data = new DataTransfer();
  data.items.add(new File([`Words of ${name}`], name));
  const options = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
  target.dispatchEvent(type === "paste" ? new ClipboardEvent(type, options) : new DragEvent(type, options));
}"""


async def test_sources_searches_and_odd_endings_are_shown(serve, visit):
    model, _ = await provider_model(
        serve,
        "anthropic",
        Answer(before_tool="I will look.", text=["It is ", "at noon", "."], cites="at noon"),
        Answer(text=["A long"], ending="length"),
        Answer(ending="refused"),
        Answer(),
    )
    page = await visit(chat_app(model))
    for question in ("When?", "More", "Worse"):
        await ask(page, question)
    await ask(page, "Well?", "failed")

    for _ in ("live", "after a reload"):
        await expect(replies(page).first).to_contain_text("at noon1.")
        source = page.get_by_role("list", name="Sources").get_by_role("link")
        await expect(page.get_by_role("link", name="Source 1")).to_have_attribute(
            "href", await source.get_attribute("href")
        )
        await expect(page.locator(".tool")).to_contain_text(re.compile("Run by the provider.*Done"))
        await expect(page.locator(".warning:visible")).to_contain_text(["Cut off", "The model refused."])
        await expect(page.locator("#outcome span")).to_contain_text(re.compile("empty|nothing|no answer"))
        await reload(page, "failed")


async def test_stop_hangs_up_and_a_failure_in_mid_answer_can_be_retried(serve, visit):
    answers = Endless(0.02), Answer(text=["Half of"], ending="overloaded"), Answer(text=["All of it."])
    model, provider = await provider_model(serve, "anthropic", *answers)
    page = await visit(chat_app(model))
    await send(page, "Go on")
    await expect(replies(page)).to_contain_text("more more")
    await button(page, "Stop").click()
    await settle(page, "stopped")
    await eventually(lambda: provider.hung_up_at)

    await ask(page, "Again", "failed")
    await expect(replies(page).last).to_have_text("Half of")
    await expect(page.locator("#outcome span")).to_contain_text("Trying again may help.")
    await button(page, "Retry").click()
    await expect(replies(page)).to_have_text([re.compile("^more"), "All of it."])
    assert "Half of" not in str(provider.requests[-1])


async def test_audio_can_be_played(serve, visit):
    model, _ = await provider_model(serve, "gemini", Answer(audio=bytes(4800)))
    page = await visit(chat_app(model))
    await ask(page, "Sing")
    for _ in ("live", "after a reload"):
        await page.wait_for_function("() => document.querySelector('audio')?.duration > 0")
        await reload(page)


async def test_files_come_by_button_paste_and_drop_and_one_that_is_left_out_is_named(serve, visit):
    model, provider = await provider_model(serve, "anthropic", Answer(text=["Read."]))
    page = await visit(chat_app(model, limits=Limits(body_bytes=50_000)))
    files = [
        ("dot.png", "image/png", PIXEL),
        ("song.mp3", "audio/mpeg", b"ID3\0"),
        ("huge.txt", "text/plain", b"x" * 50_000),
    ]
    async with page.expect_file_chooser() as choosing:
        await button(page, "Attach files").click()
    await (await choosing.value).set_files([{"name": n, "mimeType": m, "buffer": b} for n, m, b in files])
    await expect(page.locator("#notice")).to_contain_text(re.compile("huge.txt was not attached.*body_bytes"))
    for way, name in [("paste", "pasted.md"), ("drop", "dropped.csv"), ("drop", "wrong.txt")]:
        await message_box(page).evaluate(GIVE_FILE, [way, name])
    await button(page, "Remove wrong.txt").click()
    await reload(page)
    await expect(page.locator("#attachments .name")).to_have_text(
        ["dot.png", "song.mp3", "pasted.md", "dropped.csv"]
    )

    await ask(page, "See these")

    sent = str(provider.requests[-1])
    assert all(
        text in sent
        for text in (base64.b64encode(PIXEL).decode(), "Words of pasted.md", "Words of dropped.csv")
    )
    assert "wrong.txt" not in sent
    for _ in ("live", "after a reload"):
        await expect(page.locator(".bubble").get_by_role("img", name="dot.png")).to_be_visible()
        await expect(page.locator(".user .warning")).to_contain_text("The model did not get song.mp3.")
        await expect(page.locator("#attachments")).to_be_empty()
        await reload(page)


async def test_a_routers_text_goes_without_a_trace_and_silence_is_named(visit):
    router = ScriptedModel(lambda _: "route: chat")

    async def route(state):
        if state["messages"][-1].text == "Hi":
            await router.ainvoke("Where to?")

    def answer(state):
        return {"messages": [AIMessage("Hello")] if state["messages"][-1].text == "Hi" else []}

    page = await visit(create_app(chain(route, answer, checkpointer=InMemorySaver()), playground=True))
    await ask(page, "Hi")
    await ask(page, "Hush")
    for _ in ("live", "after a reload"):
        await expect(page.locator(".lane > .stack > *")).to_have_text(["Hello"])
        await expect(page.locator(".ending")).to_have_text(["", "The graph finished without a reply."])
        await reload(page)
