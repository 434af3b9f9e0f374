"""Charts and tables show every value, where it belongs."""

import re
from datetime import date
from decimal import Decimal

import pytest
from playwright.async_api import expect


def corners(path):
    return [(float(x), float(y)) for x, y in re.findall(r"([-\d.e]+),([-\d.e]+)", path)]


async def path_of(chart, kind):
    await expect(chart.locator(".zero")).to_have_attribute("d", re.compile("M"))
    return await chart.locator(f"path.{kind}").get_attribute("d")


async def test_charts_scale_to_their_points_and_keep_a_spike(stage, open_stage):
    page = await open_stage()
    await stage.mount("bar-chart", {"title": "Net", "unit": "k", "points": [["Q1", 40], ["Q2", -20], ["Q3"]]})
    await stage.mount("line-chart", {"points": [[n, 900 if n == 1234 else 1] for n in range(5000)]})

    await expect(
        page.get_by_role("img", name="Net, bar chart of 3 points. Q1: 40 k, Q2: -20 k, Q3: no value")
    ).to_be_visible()
    await expect(page.locator(".chart.bar .y-axis span")).to_have_text(["40", "20", "0", "-20"])
    await expect(page.locator(".chart.line .y-axis span")).to_have_text(["1K", "500", "0"])
    assert await page.locator("path.line").last.evaluate("(path) => path.getBBox().y") == pytest.approx(10)


async def test_points_stand_at_their_true_positions(stage, open_stage):
    page = await open_stage()
    for count in (500, 20_000):
        await stage.mount("line-chart", {"points": [[f"p{n}", int(n >= count / 2)] for n in range(count)]})
    await stage.mount("line-chart", {"points": [[10, 2], [Decimal(0), 0], [1, 1]]})
    await stage.mount("line-chart", {"points": [[date(2030, 1, day), day] for day in (1, 2, 11)]})
    charts = page.locator(".chart")

    for index in (0, 1):
        line = corners(await path_of(charts.nth(index), "line"))
        assert next(x for x, y in line if y == 0) == pytest.approx(50, abs=0.2)
    assert corners(await path_of(charts.nth(2), "line")) == [(0, 100), (10, 50), (100, 0)]
    assert [x for x, _ in corners(await path_of(charts.nth(3), "line"))] == [0, 10, 100]


async def test_gaps_stay_gaps_and_every_value_can_be_read(stage, open_stage):
    page = await open_stage()
    points = [["a", 0.003], ["b", Decimal("-0.0010")], ["c", None], ["d", float("nan")], ["e", 0.002]]
    await stage.mount("line-chart", {"unit": "s", "points": points})
    await stage.mount("bar-chart", {"points": points})
    await stage.mount("bar-chart", {"points": [{"label": f"Region {n}", "value": n} for n in range(15)]})
    await stage.mount("line-chart", {"points": [["only", 5]]})
    line, bars, many, lone = (page.locator(".chart").nth(index) for index in range(4))

    assert corners(await path_of(line, "line")) == [(0, 0), (25, 100)]
    assert [x for x, _ in corners(await path_of(line, "dots"))] == [0, 25, 100]
    assert corners(await path_of(line, "zero")) == [(0, 75)]
    await expect(line.locator(".y-axis span")).to_have_text(["0.003", "0.002", "0.001", "0", "-0.001"])
    await expect(bars.locator(".x-axis span")).to_have_text(list("abcde"))
    await expect(bars.locator(".bar-values span")).to_have_text(["0.003", "-0.0010", "0.002"])
    await expect(many.locator(".x-axis span")).to_have_text([f"Region {n}" for n in range(15)])
    assert [x for x, _ in corners(await path_of(lone, "dots"))] == [50]

    await line.focus()
    for _ in "ab":
        await page.keyboard.press("ArrowRight")
    await expect(page.locator(".readout").first).to_have_text("b: -0.0010 s")
    await page.get_by_text("Values").first.click()
    await expect(page.locator("td:last-child")).to_have_text(["0.003", "-0.0010", "", "", "0.002"])


async def test_rows_of_any_shape_are_shown_digit_for_digit(stage, open_stage):
    page = await open_stage()
    order = {"order_id": 1234567890123456789, "price": Decimal("1.10")}
    tables = [
        (
            {"rows": [order, {"note": "late"}]},
            ["order_id", "price", "note"],
            ["1234567890123456789", "1.10", "", "", "", "late"],
        ),
        (
            {"columns": ["Price", "Order ID"], "rows": [order]},
            ["Price", "Order ID"],
            ["1.10", "1234567890123456789"],
        ),
        (
            {"columns": ["Nummer", "Preis"], "rows": [order]},
            ["Nummer", "Preis"],
            ["1234567890123456789", "1.10"],
        ),
        ({"columns": ["a"], "rows": [[1, 2], "x"]}, ["a", ""], ["1", "2", "x", ""]),
    ]
    for props, head, cells in tables:
        await stage.mount("table", {"title": str(head), **props})
        table = page.get_by_role("group", name=str(head))
        await expect(table.locator("th")).to_have_text(head)
        await expect(table.locator("td")).to_have_text(cells)


async def test_a_long_cell_of_a_long_table_can_be_read_whole(stage, open_stage):
    page = await open_stage()
    rows = [[n, f"{'word ' * 80}end of {n}"] for n in range(150)]
    await stage.mount("table", {"columns": ["n", "text"], "rows": rows})
    await page.get_by_role("cell", name="3", exact=True).click()
    await expect(page.locator(".row-detail dd")).to_have_text(["3", rows[3][1]])
    for _ in range(12):
        await page.keyboard.press("ArrowDown")
    await expect(page.locator(".row-detail dd")).to_have_text(["15", rows[15][1]])
    await expect(page.get_by_role("cell", name="15", exact=True)).to_be_in_viewport()


async def test_a_long_table_draws_few_rows_and_keeps_its_scroll(stage, open_stage):
    page = await open_stage()
    table = await stage.mount("table", {"title": "Big", "columns": ["n"], "rows": [[n] for n in range(2000)]})
    frame = page.get_by_role("group", name="Big")
    await frame.evaluate("(frame) => frame.scrollTop = 32 * 1000")
    await expect(page.get_by_role("cell", name="1001", exact=True)).to_be_in_viewport()

    await stage.do(
        lambda: [table.append("/rows", [n]) for n in range(2000, 2500)] and table.patch("/rows/1001/0", "new")
    )

    await expect(page.get_by_role("cell", name="new")).to_be_in_viewport()
    assert await frame.evaluate("(frame) => frame.scrollTop") == 32 * 1000
    assert await page.get_by_role("row").count() < 60
    await frame.evaluate("(frame) => frame.scrollTop = frame.scrollHeight")
    await expect(page.get_by_role("cell", name="2499")).to_be_in_viewport()
