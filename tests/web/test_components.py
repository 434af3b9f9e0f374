"""The registry and the built-in components, in Chromium."""

from playwright.async_api import expect

from agui_langgraph import ui
from tests.support.manual import snippets
from tests.web.support import button, reload, send, settle


async def test_a_patch_keeps_typing_and_focus_and_the_action_comes_back(stage, open_stage):
    page = await open_stage()
    fields = [{"name": "city", "value": "Bonn"}, {"name": "nights", "type": "number", "value": 1}]
    card = await stage.mount("card", {"title": "Trip"})
    form = await stage.mount("form", {"action": "book", "fields": fields}, parent=card)
    city = page.locator("[data-component=card] .panel").get_by_label("city")
    await city.fill("Oso")
    await page.keyboard.press("ArrowLeft")

    more = [
        {"name": "by", "type": "select", "options": [1, 2], "value": 2},
        {"name": "pets", "type": "checkbox"},
    ]
    changed = [*more, {"name": "city", "value": "Rome"}, {**fields[1], "value": 3}]
    await stage.do(lambda: form.patch("/fields", changed))
    await stage.mount("text", {"text": "**Soon**"}, parent=card)
    await expect(page.get_by_text("Soon")).to_be_visible()
    # The run's last snapshot, too, must leave the form alone.
    gone = await stage.mount("text", {"text": "Gone"})
    await stage.do(gone.unmount)
    await stage.end(page)
    await page.keyboard.type("l")
    await page.keyboard.press("Enter")
    await settle(page)

    assert stage.actions == [("book", {"by": 2, "pets": False, "city": "Oslo", "nights": 3})]


async def test_a_form_keeps_its_draft_and_its_digits_and_stays_submitted(stage, open_stage):
    page = await open_stage()
    props = {"action": "track", "fields": [{"name": "parcel", "type": "number", "minimum": None}]}
    await stage.mount("form", props)
    await stage.mount("form", props)
    await stage.end(page)
    parcel = page.get_by_label("parcel").first
    await parcel.fill("1234567890123456789")
    await reload(page)
    await button(page, "Submit").first.dblclick()

    for _ in ("live", "after a reload"):
        await expect(page.locator(".component button.primary")).to_have_text(["Submitted", "Submit"])
        await expect(parcel).to_have_value("1234567890123456789")
        await expect(parcel).not_to_be_editable()
        await settle(page)
        await reload(page)

    await button(page, "Change").click()
    await parcel.fill("-1.50")
    await page.keyboard.press("Enter")
    await expect(button(page, "Change")).to_be_visible()
    assert stage.actions == [("track", {"parcel": 1234567890123456789}), ("track", {"parcel": -1.5})]


async def test_a_button_waits_for_the_run_to_end(stage, open_stage):
    page = await open_stage()
    await stage.mount("button", {"label": "More", "action": "more", "value": {"page": 2}})
    await expect(page.get_by_role("button", name="More")).to_be_disabled()
    await stage.end(page)
    await page.get_by_role("button", name="More").click()
    await settle(page)
    assert stage.actions == [("more", {"page": 2})]


async def test_failure_and_rollback_leave_their_reasons(stage, open_stage):
    page = await open_stage()
    failed, soft, hard = [
        await stage.mount("text", {"text": text}) for text in ("Failed one", "Old", "Wrong")
    ]
    await stage.mount("text", {"text": "Child"}, parent=hard)
    await stage.do(lambda: failed.fail("The source timed out"))
    await stage.do(lambda: ui.rollback(soft, reason="newer figures", soft=True))
    await stage.do(lambda: ui.rollback(hard, reason="source-changed"))
    await stage.end(page)

    await expect(page.locator(".trace:visible")).to_have_text(
        ["Failed: The source timed out", "Superseded: newer figures", "Rolled back: source-changed"]
    )
    await expect(page.locator(".markdown")).to_have_text(["Failed one", "Old"])


OWN_COMPONENTS = """
export default function ({ components }) {
  const define = (name, create) => components.register(name, { load: async () => ({ default: create }) });
  components.register("gauge", {
    height: 77,
    load: () => new Promise((go) => (window.loadGauge = go)).then(() => import("./gauge.js")),
  });
  components.register("missing", { load: () => import("./nowhere.js") });
  define("stillborn", () => { throw new Error("No canvas."); });
  define("picky", ({ element }) => ({ value }) => { element.textContent = value.toFixed(1); });
}
"""
GAUGE = """
export default ({ element, signal }) => {
  signal.onabort = () => (window.gaugeGone = true);
  return ({ value }) => { element.textContent = `Gauge at ${value}`; };
};
"""


async def test_own_components_load_lazily_and_a_broken_one_harms_no_other(stage, open_stage, tmp_path):
    (tmp_path / "index.js").write_text(OWN_COMPONENTS)
    (tmp_path / "gauge.js").write_text(GAUGE)
    page = await open_stage(components=tmp_path)
    assert await page.evaluate("window.loadGauge") is None
    gauge = await stage.mount("gauge", {"value": 1})
    await expect(page.locator("[data-component=gauge] .skeleton")).to_have_css("height", "77px")

    *_, picky = [
        await stage.mount(name, {"value": "x"}) for name in ("unheard-of", "missing", "stillborn", "picky")
    ]
    await stage.mount("text", {"text": "Orphan"}, parent=picky)
    await expect(page.locator(".placeholder")).to_contain_text(
        ["registered", "nowhere.js", "No canvas.", "toFixed"]
    )
    await expect(page.get_by_text("Orphan")).to_be_visible()
    await stage.do(lambda: gauge.patch("/value", 2))
    await page.evaluate("loadGauge()")
    await expect(page.get_by_text("Gauge at 2")).to_be_visible()
    await stage.do(lambda: picky.patch("/value", 7))
    await expect(page.get_by_text("7.0", exact=True)).to_be_visible()
    await stage.do(gauge.unmount)
    await page.wait_for_function("() => window.gaugeGone")

    await page.get_by_role("button", name="Timeline").click()
    await expect(page.locator("#timeline-figures div", has_text="Fallbacks")).to_have_text("Fallbacks4")


async def test_the_documented_component_works(stage, open_stage, tmp_path):
    for name, source in zip(("index.js", "gauge.js"), snippets("playground.md", "js"), strict=False):
        (tmp_path / name).write_text(source)
    page = await open_stage(components=tmp_path / "index.js")
    await stage.mount("gauge", {"value": 0.5})
    await expect(page.get_by_role("meter")).to_have_js_property("value", 0.5)


async def test_a_components_module_that_fails_is_reported_and_the_page_works(stage, visit, tmp_path):
    (tmp_path / "mine.js").write_text("export default function ( {")
    page = await visit(stage.app(components=tmp_path / "mine.js"))
    await expect(page.get_by_role("alert")).to_contain_text("Your components module failed")
    await send(page, "Go")
    await stage.mount("text", {"text": "Still here"})
    await expect(page.get_by_text("Still here")).to_be_visible()


MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script>'
PROPS_OF_ELEMENTS = {
    "style": "display:none",
    "onclick": "window.ran=1",
    "innerHTML": MARKUP,
    "className": "x",
}


async def test_props_are_only_ever_text(stage, open_stage):
    page = await open_stage()
    field = {"name": "__proto__", "label": MARKUP, "value": MARKUP, "type": "file", **PROPS_OF_ELEMENTS}
    hostile = {
        **dict.fromkeys(("title", "text", "label", "submit", "unit"), MARKUP),
        "columns": [MARKUP],
        "rows": [[MARKUP, PROPS_OF_ELEMENTS]],
        "points": [[MARKUP, 1], [1, '0" onload="window.ran=1']],
        "fields": [field, {"name": "s", "type": "select", "options": [MARKUP]}],
        **PROPS_OF_ELEMENTS,
    }
    names = ["card", "text", "table", "line-chart", "bar-chart", "form", "button"]
    for name in names:
        await stage.mount(name, hostile)
        for junk in (None, 7, "text", [None, 7, [None], {}], {"length": 1e9}):
            await stage.mount(name, dict.fromkeys(hostile, junk))
    await stage.end(page)
    await expect(page.locator(".skeleton")).to_have_count(0)

    for name in names:
        await expect(page.locator(f"[data-component={name}]").first).to_contain_text(MARKUP)
    unwanted = "img, script, [onclick], [onload], [style*=display], .x, [type=file], .placeholder"
    await expect(page.locator("#conversation").locator(unwanted)).to_have_count(0)
    assert await page.evaluate("window.ran") is None
