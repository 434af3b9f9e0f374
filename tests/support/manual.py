"""The README and the docs, for the tests that run their snippets."""

import re

from tests.support.programs import ROOT

PAGES = {page.name: page for page in (*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md")))}


def snippets(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text(), re.MULTILINE | re.DOTALL)
