"""The demo's flows, as a user goes through them in Chromium."""

import json

from playwright.async_api import expect
from starlette.applications import Starlette
from starlette.routing import Mount

from tests.web.support import are_side_by_side, ask, demo_app, replies, settle


def lane(page, agent):
    return page.get_by_role("group", name=agent, exact=True)


async def test_agents_work_side_by_side_inside_their_calls_and_a_reload_keeps_it(serve, visit):
    url = await serve(Starlette(routes=[Mount("/api/agent", demo_app())]))
    page = await visit(f"{url}api/agent/")
    await ask(page, "How is this machine doing?")
    await expect(page.locator(".usage")).to_contain_text("tokens in")
    seen = await replies(page).all_inner_texts()

    for _ in ("live", "after a reload"):
        researcher = page.locator(".tool", has_text="ask_researcher").get_by_role("group", name="researcher")
        await expect(researcher.get_by_role("img", name="line chart of 5 points")).to_be_visible()
        await expect(lane(page, "analyst").locator("tbody tr")).to_have_count(3)
        await expect(researcher.locator(".tool .status")).to_contain_text("Done · ")
        assert await are_side_by_side(researcher, lane(page, "analyst"))
        assert await replies(page).all_inner_texts() == seen
        await expect(page.get_by_text("Load and disk use are independent")).to_be_hidden()
        await page.get_by_text("Reasoning").click()
        await expect(page.get_by_text("Load and disk use are independent")).to_be_visible()
        await page.reload()


async def test_a_phone_stacks_the_lanes_and_never_scrolls_sideways(visit):
    page = await visit(demo_app(), viewport={"width": 360, "height": 740})
    await ask(page, "How is this machine doing?")
    assert not await are_side_by_side(lane(page, "researcher"), lane(page, "analyst"))
    assert await page.evaluate("[document.body, scroller].map((e) => e.scrollWidth)") == [360, 360]
    await expect(page.get_by_role("button", name="Regenerate")).to_be_in_viewport()


async def test_the_model_draws_a_table(visit):
    page = await visit(demo_app())
    await ask(page, "Draw a table")
    await expect(page.get_by_role("columnheader")).to_have_text(["Name", "Version"])
    await expect(page.get_by_role("cell", name="langgraph", exact=True)).to_be_visible()


async def test_a_retry_leaves_a_trace_where_the_first_attempt_was(visit):
    page = await visit(demo_app())
    await ask(page, "Lose the connection and retry")
    await expect(page.locator(".lane > .stack > *")).to_contain_text(
        ["Rolled back: retried", "second attempt"]
    )
    await expect(page.locator("#conversation")).not_to_contain_text("going well")


async def ask_to_write(page):
    await ask(page, "Save a report")
    await page.get_by_label("Note").fill("All quiet.")
    await page.get_by_role("button", name="Save", exact=True).click()
    await settle(page, "waiting")


async def test_a_form_then_an_edited_approval_writes_the_file(visit, tmp_path):
    page = await visit(demo_app(tmp_path))
    await ask_to_write(page)
    await page.reload()
    arguments = page.get_by_role("form", name="Allow write_report?").get_by_label("Arguments")
    proposed = json.loads(await arguments.input_value())

    await arguments.fill("{not json")
    await page.get_by_role("button", name="Approve").click()
    await settle(page, "waiting")
    assert list(tmp_path.glob("*.md")) == []
    await arguments.fill(json.dumps({**proposed, "name": "edited.md"}))
    await page.get_by_role("button", name="Approve").click()
    await settle(page)

    assert "All quiet." in (tmp_path / "edited.md").read_text()
    await expect(page.locator("#interrupts")).to_be_hidden()


async def test_a_rejection_by_keyboard_writes_nothing(visit, tmp_path):
    page = await visit(demo_app(tmp_path))
    await ask_to_write(page)

    await page.get_by_label("Reason, if you reject").fill("Not today")
    for key in ("Enter", "Tab", "Tab", "Enter"):
        await page.keyboard.press(key)
    await settle(page)

    await expect(page.locator(".tool", has_text="write_report").locator(".status")).to_have_text("Rejected")
    await expect(replies(page).last).to_contain_text("Not today")
    await expect(page.get_by_label("Message", exact=True)).to_be_focused()
    assert list(tmp_path.glob("*.md")) == []


async def test_a_new_message_dismisses_a_pending_approval(visit, tmp_path):
    page = await visit(demo_app(tmp_path))
    await ask_to_write(page)
    await ask(page, "Draw a table instead")
    await expect(page.get_by_role("columnheader")).to_have_count(2)
    assert list(tmp_path.glob("*.md")) == []


async def test_the_timeline_lists_events_and_narrows_to_a_clicked_component(visit):
    page = await visit(demo_app())
    await page.get_by_role("button", name="Timeline").click()
    await ask(page, "Draw a table")
    await ask(page, "Lose the connection and retry")
    events = page.locator("#timeline-events tbody td:nth-child(2)")
    await expect(events.first).to_have_text("RUN_STARTED")
    await expect(page.locator("#timeline-figures div", has_text="Rollbacks")).to_have_text("Rollbacks1")
    await expect(page.locator("#timeline-figures")).not_to_contain_text("–")

    await page.get_by_role("heading", name="Libraries").click()

    await expect(events.first).to_have_text("ACTIVITY_SNAPSHOT")
    assert set(await events.all_inner_texts()) == {"ACTIVITY_SNAPSHOT", "ACTIVITY_DELTA"}
    await events.first.click()
    await expect(page.get_by_label("Selected event")).to_contain_text('"activityType": "table"')
