"""The quick starts' own files, bundled with the examples' packages and served by their own server.py."""

import re

import pytest

from tests.frontends.chat_page import ChatPage, CopilotKitPage
from tests.support.manual import snippets

# The test's servers have ports of their own.
ADDRESSES = {
    '"http://127.0.0.1:8000/"': "`${process.env.SITE_URL}agent/`",
    '"http://127.0.0.1:5173"': "new URL(process.env.SITE_URL).origin",
    "listen(4000": "listen(process.env.PORT",
    '"http://127.0.0.1:4000/"': '{document.getElementById("root").dataset.runtimeUrl}',
}


def with_our_addresses(source):
    return re.sub("|".join(map(re.escape, ADDRESSES)), lambda address: ADDRESSES[address[0]], source)


@pytest.mark.parametrize(
    ("name", "kind"), [("copilotkit", CopilotKitPage), ("use-chat", ChatPage), ("assistant-ui", ChatPage)]
)
async def test_an_answer_streams_and_survives_a_reload(name, kind, open_app, tmp_path):
    page, folder = f"quickstart-{name}.md", tmp_path / f"quickstart-{name}"
    folder.mkdir()
    [server], [main], [script] = (snippets(page, language) for language in ("python", "tsx", "js"))
    (folder / "main.tsx").write_text(with_our_addresses(main))
    if script.startswith("// runtime.mjs"):
        (folder / "runtime.ts").write_text(with_our_addresses(script))
    exec(server, module := {"__name__": __name__})

    chat = kind(await open_app(folder, module["app"]))
    await chat.composer.fill("Hello there")
    await chat.composer.press("Enter")
    await chat.shows("You said: Hello there")
    await chat.page.reload()
    await chat.shows("You said: Hello there")
