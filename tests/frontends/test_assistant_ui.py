"""assistant-ui with none of our helpers: the server alone must read its requests rightly."""

from pathlib import Path

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from playwright.async_api import expect

from agui_langgraph import create_app
from agui_langgraph.testing import ScriptedModel, call
from tests.frontends.chat_page import AssistantUiPage
from tests.graphs import chain, contents, speaker
from tests.support import eventually
from tests.translate.test_staying import State, noting

STOCK = Path(__file__).parent / "assistant_ui_stock"


@pytest.fixture(params=["ag-ui", "ai-sdk"])
async def chat(request, open_app):
    return AssistantUiPage(await open_app(STOCK, query=f"?runtime={request.param}"))


async def test_editing_the_first_message_replaces_it_in_a_short_and_a_longer_thread(chat, demo):
    await chat.ask("Say one", "Answer 1: one.")
    await chat.edit(0, "Say uno")
    await chat.shows("Answer 2: uno.")
    assert demo.questions() == ["Say uno"]

    await chat.ask("Say two", "Answer 3: two.")
    await chat.edit(0, "Say eins")
    await chat.shows("Answer 4: eins.")
    await chat.is_idle()
    assert demo.questions() == ["Say eins"]
    await expect(chat.user_messages).to_have_text(["Say eins"])


async def test_nested_agents_show_once_inside_their_calls(chat):
    await chat.ask("How is this machine doing?", "Here is how this machine is doing")
    await chat.ask("Say more", "Answer 1: more.")
    await chat.shows("I will watch the load", "I will measure the disk")
    await expect(chat.tool("ask_researcher")).to_contain_text("I will watch the load")


async def test_a_message_after_a_reload_during_an_approval_is_answered(open_app):
    paid = []

    @tool
    def pay():
        """Pay the bill."""
        paid.append(True)

    model = ScriptedModel([call("pay", text="May I pay?"), "Left unpaid."])
    middleware = [HumanInTheLoopMiddleware({"pay": True})]
    graph = create_agent(model, [pay], middleware=middleware, checkpointer=InMemorySaver())
    chat = AssistantUiPage(await open_app(STOCK, create_app(graph)))
    await chat.ask("Pay the bill", "May I pay?")
    await chat.page.reload()
    await chat.ask("Never mind", "Left unpaid.")
    assert paid == []


async def test_regenerating_the_last_reply_of_a_turn_with_several_answers_the_turn_again(chat, demo):
    await chat.ask("Draw a table", "Each row appeared")
    await chat.regenerate()
    await eventually(lambda: len(demo.model.seen) == 4)
    await chat.shows("Each row appeared")
    await chat.is_idle()
    await expect(chat.tool("ui_draw_table")).to_have_count(1)
    assert demo.questions() == ["Draw a table"]


@pytest.mark.parametrize("runtime", ["ag-ui", "ai-sdk"])
async def test_a_stop_with_no_checkpointer_gives_the_model_the_half_answer_and_not_the_router(
    open_app, runtime
):
    model = ScriptedModel([["Half", 600.0], "Second", "Third"])
    app = create_app(chain(noting("billing"), speaker(model), state=State), on_busy="queue")
    chat = AssistantUiPage(await open_app(STOCK, app, query=f"?runtime={runtime}"))
    await chat.send("One")
    await chat.shows("Half")
    await chat.stop_button.click()
    await chat.ask("Two", "Second")
    await chat.ask("Three", "Third")
    assert [text for _, text in contents(model.seen[-1])] == ["One", "Half", "Two", "Second", "Three"]
    assert model.seen[1][1].text == "Half"
