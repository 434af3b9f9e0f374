"""The reference names everything that is public, so a new name or option cannot go undocumented."""

import dataclasses
import json
import re

import pytest

import agui_langgraph
from agui_langgraph import GraphAdapter, Limits, RunMetrics, dialects, testing, ui
from agui_langgraph.options import Options
from tests.support import ROOT
from tests.support.manual import PAGES


def fields(cls):
    return [field.name for field in dataclasses.fields(cls)]


def npm_entry_points():
    exports = json.loads((ROOT / "npm/package.json").read_text())["exports"]
    return [f"agui-langgraph{path.removeprefix('.')}" for path in exports]


NAMES = {
    "exports": ("options.md", [*agui_langgraph.__all__, *ui.__all__, *testing.__all__, *dialects.__all__]),
    "options": ("options.md", list(Options.__annotations__)),
    "methods": ("options.md", [name for name in vars(GraphAdapter) if not name.startswith("_")]),
    "npm": ("options.md", npm_entry_points()),
    "limits": ("limits.md", fields(Limits)),
    "metrics": ("metrics.md", fields(RunMetrics)),
}


@pytest.mark.parametrize(("page", "names"), NAMES.values(), ids=NAMES)
def test_every_public_name_is_in_a_table(page, names):
    rows = "\n".join(line for line in PAGES[page].read_text().splitlines() if line.startswith("|"))
    documented = set(re.findall(r"[\w/-]+", " ".join(re.findall(r"`([^`]+)`", rows))))
    assert [name for name in names if name not in documented] == []
