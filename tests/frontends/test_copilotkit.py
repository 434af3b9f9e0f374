"""CopilotKit's own conventions, through its real Node runtime and in Chromium."""

import asyncio
from pathlib import Path

import pytest
from copilotkit import CopilotKitMiddleware, CopilotKitState, a2ui
from langchain.agents import create_agent
from langchain_core.callbacks import adispatch_custom_event
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt
from playwright.async_api import expect
from starlette.exceptions import HTTPException

from agui_langgraph import Caller, create_app
from agui_langgraph.middleware import FrontendMiddleware
from agui_langgraph.testing import ScriptedModel, call
from tests.frontends.chat_page import CopilotKitPage
from tests.support import eventually
from tests.support.streams import ask

HOOKS = Path(__file__).parent / "copilotkit_hooks"


class ProgressState(MessagesState):
    progress: str


def one_node(node):
    graph = StateGraph(ProgressState).add_node(node).add_edge(START, node.__name__)
    return graph.compile(checkpointer=InMemorySaver())


def agent_of(model, *tools, **options):
    return create_agent(model, tools, checkpointer=InMemorySaver(), **options)


@pytest.fixture
def open_hooks(open_app):
    async def open_hooks(agent, query=""):
        return CopilotKitPage(await open_app(HOOKS, agent, query))

    return open_hooks


async def test_a_run_and_then_an_approval_outlive_the_node_runtime(host, open_tab, demo):
    site = await host("copilotkit")
    chat = CopilotKitPage(await open_tab(site.url))
    await chat.ask("Save a report", "Fill in the form")
    await chat.submit_form("quiet.md")

    await site.restart_runtime()
    await chat.page.reload()
    await chat.shows("Fill in the form")
    await chat.button("Approve").click()
    await chat.shows("It is in")
    assert demo.reports() == ["quiet.md"]

    await chat.send("Tell a story")
    await chat.shows("Once upon a time")
    await site.restart_runtime()
    await chat.page.reload()
    await chat.shows("Once upon a time")
    demo.finish_story()
    await chat.shows("Once upon a time they lived happily.")


async def test_the_older_interrupt_hook_gets_the_graphs_own_value_also_after_a_reload(open_hooks):
    def plan(state):
        return {"messages": [AIMessage(f"Doing {interrupt({'steps': ['dig', 'plant']})}")]}

    chat = await open_hooks(create_app(one_node(plan), legacy_interrupts=True))
    await chat.send("Plan it")
    await expect(chat.button("Do 2 steps")).to_be_visible()
    await chat.page.reload()
    await chat.button("Do 2 steps").click()
    await chat.shows("Doing dig then plant")


@pytest.mark.parametrize("runner", ["stock", "graph"])
async def test_an_a2ui_click_is_told_to_the_model_and_the_surface_survives_a_reload(open_hooks, runner):
    @tool
    def offer():
        """Show a hotel."""
        book = {"event": {"name": "book", "context": {"hotel": "Savoy"}}}
        components = [
            {"id": "root", "component": "Button", "child": "label", "action": book},
            {"id": "label", "component": "Text", "text": "Book it"},
        ]
        return a2ui.render([a2ui.create_surface("hotels"), a2ui.update_components("hotels", components)])

    model = ScriptedModel([call("offer"), "Here is one.", "It is booked.", "You are welcome."])
    chat = await open_hooks(create_app(agent_of(model, offer)), f"?runner={runner}")
    await chat.ask("Find a hotel", "Here is one.")
    await chat.page.reload()
    await chat.shows("Here is one.")
    await chat.button("Book it").click()
    await chat.shows("It is booked.")
    await chat.ask("Thanks", "You are welcome.")

    *_, click, _, _ = model.seen[-1]
    assert click.type == "human"
    assert "Savoy" in click.text
    assert "log_a2ui_event" not in str(model.seen[-1])
    for _ in ("live", "after a reload"):
        await chat.shows("Book it", "It is booked.", "You are welcome.")
        await expect(chat.user_messages).to_have_text(["Find a hotel", "Thanks"])
        await chat.page.reload()


async def test_a_page_can_make_the_agent_speak_first_and_go_on(open_hooks):
    model = ScriptedModel(["Welcome aboard.", "One more thing."])
    chat = await open_hooks(create_app(agent_of(model)))
    for answer in ("Welcome aboard.", "One more thing."):
        await chat.is_idle()
        await chat.button("Go on").click()
        await chat.shows(answer)
    assert [[message.text for message in seen] for seen in model.seen] == [[], ["Welcome aboard."]]


async def test_emitted_state_that_the_graph_never_returns_goes_with_the_run(open_hooks):
    seen = asyncio.Event()

    async def work(state):
        await adispatch_custom_event("manually_emit_state", {"progress": "half way"})
        await seen.wait()
        return {"messages": [AIMessage("All done.")]}

    chat = await open_hooks(create_app(one_node(work), readonly_state=["progress"]), "?runner=stock")
    await chat.send("Work")
    await expect(chat.page.get_by_label("Progress")).to_have_text("half way")
    seen.set()
    await chat.shows("All done.")
    await expect(chat.page.get_by_label("Progress")).to_have_text("none")


class ForcedModel(ScriptedModel):
    """Calls CopilotKit's suggestion tool only when it is made to, as a real model would."""

    def bind_tools(self, tools, *, tool_choice=None, **options):
        if "copilotkitSuggest" not in str(tool_choice):
            return self
        suggestions = [{"title": "Ask why", "message": "Why?"}]
        return ScriptedModel([call("copilotkitSuggest", {"suggestions": suggestions})])


async def test_suggestions_force_their_tool_and_leave_the_thread_alone(open_hooks):
    model = ForcedModel(["Because.", "Just because."])
    chat = await open_hooks(create_app(agent_of(model, middleware=[FrontendMiddleware()])), "?suggest")
    await chat.ask("Hello", "Because.")
    await chat.button("Ask why").click()
    await chat.shows("Just because.")
    assert [message.text for message in model.seen[-1] if message.type != "system"] == [
        "Hello",
        "Because.",
        "Why?",
    ]


async def test_each_user_gets_their_own_history_and_the_model_never_sees_their_context(host, open_tab):
    def authenticate(request):
        if not (user := request.headers.get("authorization")):
            raise HTTPException(401, "Sign in first.")
        return Caller(user, context={"api_key": "hunter2"})

    model = ScriptedModel(["Hello, Ann.", "Hello, Bob."])
    graph = agent_of(model, middleware=[CopilotKitMiddleware()], state_schema=CopilotKitState)
    site = await host(HOOKS, create_app(graph, authenticate=authenticate))
    chat = CopilotKitPage(await open_tab(f"{site.url}?thread=same&user=ann"))
    await chat.ask("I am Ann", "Hello, Ann.")
    await chat.page.goto(f"{site.url}?thread=same&user=bob")
    await chat.ask("I am Bob", "Hello, Bob.")
    await expect(chat.user_messages).to_have_text(["I am Bob"])
    await chat.page.goto(f"{site.url}?thread=same&user=ann")
    await expect(chat.user_messages).to_have_text(["I am Ann"])
    assert "hunter2" not in str(model.seen)

    await chat.page.goto(f"{site.url}?thread=same")
    await expect(chat.page.get_by_role("alert").first).to_contain_text("401")
    await expect(chat.user_messages).to_have_count(0)


async def test_only_the_owner_of_a_run_can_stop_it(host, open_tab, demo):
    agent = create_app(demo.graph, authenticate=lambda request: Caller(request.headers["authorization"]))
    site = await host(HOOKS, agent)
    chat = CopilotKitPage(await open_tab(f"{site.url}?runner=users&thread=same&user=ann"))
    await chat.send("Tell a story")
    await chat.shows("Once upon a time")

    runtime = await chat.page.locator("#root").get_attribute("data-runtime-url")
    stop = {"method": "agent/stop", "params": {"agentId": "default", "threadId": "same"}}
    assert (await ask(f"{runtime}users", stop, headers={"authorization": "bob"})).json()["stopped"] is False
    assert demo.stories_cancelled == 0

    await chat.page.reload()
    await chat.shows("Once upon a time")
    await chat.stop_button.click()
    await eventually(lambda: demo.stories_cancelled == 1)
