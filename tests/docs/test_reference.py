"""The reference names everything that is public, so a new name or option cannot go undocumented."""

import dataclasses
import json
import re

import pytest

import agui_langgraph
from agui_langgraph import GraphAdapter, Limits, Playground, RunMetrics, dialects, testing, ui
from agui_langgraph.options import Options
from tests.support import ROOT
from tests.support.manual import PAGES

REFERENCE = PAGES["reference.md"].read_text()
UNITS = {"": 1, "kB": 1024, "MB": 1024 * 1024}


def fields(cls):
    return [field.name for field in dataclasses.fields(cls)]


def npm_entry_points():
    exports = json.loads((ROOT / "npm/package.json").read_text())["exports"]
    return [f"agui-langgraph{path.removeprefix('.')}" for path in exports]


def section(heading):
    return REFERENCE.split(f"\n## {heading}\n")[1].split("\n## ")[0]


NAMES = {
    "`agui_langgraph`": [*agui_langgraph.__all__, *fields(Playground)],
    "`agui_langgraph.ui`": ui.__all__,
    "`agui_langgraph.testing`": testing.__all__,
    "`agui_langgraph.dialects`": dialects.__all__,
    "Options": list(Options.__annotations__),
    "`GraphAdapter`": [name for name in vars(GraphAdapter) if not name.startswith("_")],
    "`RunMetrics`": fields(RunMetrics),
    "The npm package": npm_entry_points(),
}


@pytest.mark.parametrize(("heading", "names"), NAMES.items(), ids=NAMES)
def test_every_public_name_is_in_its_section(heading, names):
    documented = set(re.findall(r"[\w/-]+", " ".join(re.findall(r"`([^`]+)`", section(heading)))))
    assert [name for name in names if name not in documented] == []


def test_every_limit_has_its_default():
    rows = re.findall(r"^\| `(\w+)` \| ([\d,]+) ?(\w*) \|", section("Limits"), re.MULTILINE)
    documented = {name: int(number.replace(",", "")) * UNITS[unit] for name, number, unit in rows}
    assert documented == dataclasses.asdict(Limits())
