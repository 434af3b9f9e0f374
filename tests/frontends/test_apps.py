"""What every front end must do, in Chromium, on the demo's graph."""

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from playwright.async_api import expect

from agui_langgraph import Limits, create_app
from agui_langgraph.testing import ScriptedModel, call
from tests.frontends.chat_page import AssistantUiPage, ChatPage, CopilotKitPage
from tests.support import eventually

FRONT_ENDS = {
    "copilotkit": ("copilotkit", "", CopilotKitPage),
    "use-chat": ("use-chat", "", ChatPage),
    "assistant-ui-ag-ui": ("assistant-ui", "", AssistantUiPage),
    "assistant-ui-ai-sdk": ("assistant-ui", "?runtime=ai-sdk", AssistantUiPage),
}
# A run that nobody reads is cancelled anyway after the grace period, which must not pass for a stop.
WITHIN_GRACE = Limits().grace_period / 2
WITH_EDITING = [name for name in FRONT_ENDS if name != "copilotkit"]
WITH_BRANCHES = [name for name in FRONT_ENDS if name.startswith("assistant-ui")]


@pytest.fixture(params=FRONT_ENDS)
def open_chat(request, open_app):
    async def open_chat(agent=None):
        app, query, kind = FRONT_ENDS[request.param]
        return kind(await open_app(app, agent, query))

    return open_chat


@pytest.fixture
async def chat(open_chat):
    return await open_chat()


@pytest.fixture
def second_tab(chat, open_tab):
    async def second_tab():
        return type(chat)(await open_tab(chat.page.url))

    return second_tab


async def test_tools_agents_and_a_retry_show_once_live_and_after_a_reload(chat, demo):
    await chat.ask("How is this machine doing?", "Here is how this machine is doing")
    await chat.ask("Lose the connection and retry", "This is the second attempt")
    await chat.ask("Draw a table", "Each row appeared")

    for _ in ("live", "after a reload"):
        await chat.shows("I will watch the load", "I will measure the disk", "This is the second attempt")
        await chat.lacks("This first attempt")
        await expect(chat.tool("sample_load")).to_contain_text("✓")
        await expect(chat.page.get_by_role("img", name="5 points")).to_have_count(1)
        await expect(chat.page.get_by_role("table", name="Disks").locator("tbody tr")).to_have_count(3)
        await expect(chat.page.get_by_role("cell", name="langgraph", exact=True)).to_have_count(1)
        await expect(chat.tool("ui_draw_table")).to_have_count(1)
        if not isinstance(chat, CopilotKitPage):  # which shows agents one after another
            await expect(chat.tool("ask_researcher")).to_contain_text("I will watch the load")
            await expect(chat.tool("ask_analyst").get_by_role("group", name="disk_usage")).to_be_visible()
        await chat.page.reload()

    await chat.shows("Each row appeared")
    await chat.ask("Say more", "Answer 1: more.")
    assert demo.questions()[1:] == ["Lose the connection and retry", "Draw a table", "Say more"]
    assert "I will watch the load" not in str(demo.model.seen[-1])


async def test_an_approval_survives_a_reload_and_a_rejection_writes_nothing(chat, demo):
    await chat.ask("Save a report", "Fill in the form")
    await chat.submit_form("loud.md")
    await chat.button("Reject").click()
    await chat.shows("rejected")
    await chat.is_idle()
    assert demo.reports() == []

    await chat.submit_form("quiet.md")
    await chat.page.reload()
    await chat.button("Approve").click()
    await chat.shows("It is in")
    assert demo.reports() == ["quiet.md"]
    await expect(chat.button("Approve")).to_have_count(0)
    await chat.ask("Say thanks", "Answer 1: thanks.")


async def test_stop_cancels_the_model_and_regenerate_answers_again(chat, demo):
    await chat.send("Tell a story")
    await chat.shows("Once upon a time")
    await chat.stop_button.click()
    await eventually(lambda: demo.stories_cancelled == 1, timeout=WITHIN_GRACE)

    await chat.ask("Say hello", "Answer 1: hello.")
    await chat.regenerate()
    await chat.shows("Answer 2: hello.")
    await chat.is_idle()
    assert demo.questions() == ["Tell a story", "Say hello"]
    for _ in ("live", "after a reload"):
        await chat.shows("Once upon a time", "Answer 2: hello.")
        await chat.lacks("Answer 1")
        await chat.page.reload()


async def test_a_reload_and_a_second_tab_join_a_run_and_can_stop_it(chat, second_tab, demo):
    await chat.ask("Say hello", "Answer 1: hello.")
    await chat.send("Tell a story")
    await chat.shows("Once upon a time")
    await chat.page.reload()
    other = await second_tab()
    for tab in (chat, other):
        await tab.shows("Answer 1: hello.", "Tell a story", "Once upon a time")
    demo.finish_story()
    for tab in (chat, other):
        await tab.shows("Once upon a time they lived happily.", "Once upon")
    assert (len(demo.model.seen), demo.stories_cancelled) == (2, 0)

    await chat.send("Tell a story")
    await expect(chat.page.get_by_text("Once upon a time")).to_have_count(2)
    await chat.page.reload()
    await expect(chat.page.get_by_text("Once upon a time")).to_have_count(2)
    await chat.stop_button.click()
    await eventually(lambda: demo.stories_cancelled == 1, timeout=WITHIN_GRACE)


async def test_a_tab_that_is_behind_adds_to_the_thread_and_loses_nothing(chat, second_tab, demo):
    await chat.ask("Say one", "Answer 1: one.")
    other = await second_tab()
    await other.shows("Answer 1: one.")
    await chat.ask("Say two", "Answer 2: two.")
    await other.ask("Say three", "Answer 3: three.")
    assert demo.questions() == ["Say one", "Say two", "Say three"]

    await chat.page.reload()
    await expect(chat.user_messages).to_have_text(["Say one", "Say two", "Say three"])


@pytest.mark.parametrize("open_chat", WITH_EDITING, indirect=True)
async def test_editing_the_first_message_replaces_it(chat, demo):
    await chat.ask("Say one", "Answer 1: one.")
    await chat.ask("Say two", "Answer 2: two.")
    await chat.edit(0, "Say uno")
    await chat.shows("Answer 3: uno.")
    await chat.is_idle()
    assert demo.questions() == ["Say uno"]
    for _ in ("live", "after a reload"):
        await expect(chat.user_messages).to_have_text(["Say uno"])
        await chat.page.reload()


@pytest.mark.parametrize("open_chat", WITH_BRANCHES, indirect=True)
async def test_a_message_goes_on_along_the_branch_that_is_shown(chat, demo):
    await chat.ask("Say one", "Answer 1: one.")
    await chat.ask("Say two", "Answer 2: two.")
    await chat.edit(1, "Say dos")
    await chat.shows("Answer 3: dos.")
    await chat.is_idle()
    await chat.button("Previous").click()
    await chat.ask("Say three", "Answer 4: three.")
    assert demo.questions() == ["Say one", "Say two", "Say three"]

    await chat.regenerate()
    await chat.shows("Answer 5: three.")
    await chat.is_idle()
    await chat.button("Previous").last.click()
    await chat.ask("Say four", "Answer 6: four.")
    assert demo.model.seen[-1][-2].text == "Answer 4: three."


async def test_a_nested_agents_approval_survives_a_reload_and_a_failure_is_shown(open_chat):
    paid = []

    @tool
    def pay():
        """Pay the bill."""
        paid.append(True)
        return "paid"

    clerk_model = ScriptedModel([call("pay", text="I will pay it."), "The bill is settled."])
    clerk = create_agent(
        clerk_model, [pay], name="clerk", middleware=[HumanInTheLoopMiddleware({"pay": True})]
    )

    @tool
    async def ask_clerk():
        """Have the clerk see to it."""
        await clerk.ainvoke({"messages": [("user", "Pay")]})
        return "done"

    model = ScriptedModel([call("ask_clerk"), "All is paid.", ValueError("down"), "Good night."])
    chat = await open_chat(create_app(create_agent(model, [ask_clerk], checkpointer=InMemorySaver())))
    await chat.send("Pay the bill")
    await expect(chat.button("Approve")).to_be_visible()
    await chat.is_idle()
    await chat.page.reload()
    await chat.button("Approve").click()
    for _ in ("live", "after a reload"):
        await chat.shows("All is paid.", "I will pay it.", "The bill is settled.")
        await expect(chat.tool("pay")).to_contain_text("✓")
        await chat.is_idle()
        await chat.page.reload()
    assert paid == [True]

    await chat.shows("All is paid.")
    await chat.send("Thanks")
    await expect(chat.page.get_by_role("alert")).to_contain_text("Something went wrong")
    await chat.ask("Bye", "Good night.")
    assert [message.text for message in model.seen[-1][-2:]] == ["Thanks", "Bye"]


async def test_a_new_message_goes_through_after_an_approved_run_has_failed(open_chat):
    @tool
    def pay():
        """Pay the bill."""
        return "Paid"

    model = ScriptedModel([call("pay"), TimeoutError(), "Carrying on."])
    middleware = [HumanInTheLoopMiddleware({"pay": True})]
    graph = create_agent(model, [pay], middleware=middleware, checkpointer=InMemorySaver())
    chat = await open_chat(create_app(graph, format_error=lambda error: "It broke"))
    await chat.send("Pay the bill")
    await chat.button("Approve").click()
    await chat.shows("It broke")
    await chat.ask("Never mind", "Carrying on.")
    assert [message.text for message in model.seen[-1]] == ["Pay the bill", "", "Paid", "Never mind"]
