"""Every Python block in the README and the docs runs, page by page, and every link leads somewhere."""

import re
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from agui_langgraph.testing import ScriptedModel
from tests.graphs import chat

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def name(page):
    return page.name


@pytest.mark.parametrize("page", [page for page in PAGES if PYTHON_BLOCK.search(page.read_text())], ids=name)
def test_snippets_run(page, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    model = ScriptedModel(lambda _: "Hello")
    namespace = {"__name__": __name__, "model": model, "graph": chat(model, checkpointer=InMemorySaver())}
    text = page.read_text()
    for block in PYTHON_BLOCK.finditer(text):
        # Padded, so that a traceback has the page's own line numbers.
        source = "\n" * text.count("\n", 0, block.start(1)) + block[1]
        exec(compile(source, page, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_resolve(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], anchor
