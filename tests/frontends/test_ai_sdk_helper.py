"""`shownMessages` with both major versions of the AI SDK, which take a part back in different ways."""

import asyncio
import json
import subprocess
from pathlib import Path

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from agui_langgraph import create_app, ui
from agui_langgraph.testing import ScriptedModel
from tests.support import ROOT, need


@pytest.fixture(scope="module", params=["ai-6", "ai-7"])
def driver(request, tmp_path_factory, packages):
    script = tmp_path_factory.mktemp("driver") / "driver.mjs"
    aliases = {
        "ai": ROOT / "tests/js/node_modules" / request.param / "dist/index.js",
        "agui-langgraph/ai-sdk": ROOT / "npm/src/ai-sdk.ts",
    }
    subprocess.run(
        [
            packages / ".bin/esbuild",
            Path(__file__).with_name("ai_sdk_helper.mjs"),
            *("--bundle", "--format=esm", "--log-level=error", f"--outfile={script}"),
            *(f"--alias:{name}={path}" for name, path in aliases.items()),
        ],
        check=True,
    )
    return script


async def test_what_was_retried_rewritten_or_rolled_back_is_not_shown(driver, serve):
    model = ScriptedModel([["First try", ConnectionError()], "Second try", "The code is 1234", "Out of date"])

    async def respond(state):
        match state["messages"][-1].text:
            case "retry":
                ui.mount("card", {"title": "Gone"}).unmount()
                ui.mount("card", {"title": "Old card"}, id="kept")
                reply = await model.with_retry(wait_exponential_jitter=False).ainvoke("go")
            case "rewrite":
                reply = AIMessage("The code is secret", id=(await model.ainvoke("go")).id)
            case "say":
                reply = await model.ainvoke("go")
            case "take back":
                ui.rollback(state["messages"][-2].id)
                ui.mount("card", {"title": "New card"}, id="kept")
                reply = AIMessage("Taken back")
        return {"messages": [reply]}

    graph = StateGraph(MessagesState).add_node(respond).add_edge(START, "respond")
    url = await serve(create_app(graph.compile(checkpointer=InMemorySaver())))
    process = await asyncio.create_subprocess_exec(
        need("node"), driver, url, "retry", "rewrite", "say", "take back", stdout=subprocess.PIPE
    )
    shown = json.loads((await process.communicate())[0])

    expected = ["New card", "Second try", "Taken back", "The code is secret"]
    assert {when: sorted(texts) for when, texts in shown.items()} == {"live": expected, "loaded": expected}
