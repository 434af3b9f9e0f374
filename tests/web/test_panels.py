"""The state, settings and graph panels, and the form of a graph with no chat."""

import re
from dataclasses import dataclass
from typing import Literal, TypedDict

from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import interrupt
from playwright.async_api import expect
from pydantic import BaseModel, Field

from agui_langgraph import create_app
from tests.graphs import chain, speaker
from tests.support import serving
from tests.support.server import free_port
from tests.web.support import (
    ask,
    begin_answer,
    button,
    message_box,
    reload,
    replies,
    send,
    settle,
)


class Counter(MessagesState):
    count: int
    note: str
    total: int


def counting_app(*nodes):
    def double(state):
        return {
            "count": 2 * state.get("count", 1),
            "total": 7,
            "messages": [AIMessage(f"Noted {state.get('note')}")],
        }

    graph = chain(*nodes, double, state=Counter, checkpointer=InMemorySaver())
    return create_app(graph, shared_state=["count", "note"], readonly_state=["total"], playground=True)


async def test_a_state_edit_is_sent_or_refused_with_the_reason(visit):
    page = await visit(counting_app())
    await button(page, "State").click()
    count = page.get_by_label("count")
    await ask(page, "Go")
    await expect(count).to_have_value("2")
    await expect(page.get_by_label("total")).not_to_be_editable()
    await expect(page.get_by_label("total")).to_have_accessible_description("Read-only")

    await count.fill("1234567890123456789")
    await button(page, "Run with this state").click()
    await expect(count).to_have_value("2469135780246913578")
    await settle(page)

    await page.get_by_label("note").fill("1.10")
    for wrong, reason in [("twenty", "not JSON"), ('"twenty"', "integer")]:
        await count.fill(wrong)
        await send(page, "Again")
        await expect(count).to_have_accessible_description(re.compile(reason))
        await expect(count).to_have_value(wrong)
        await expect(message_box(page)).to_have_value("Again")
    await count.fill("21")
    await ask(page, "Again")
    await expect(count).to_have_value("42")
    await expect(replies(page)).to_have_text(["Noted None", "Noted None", "Noted 1.10"])
    await expect(button(page, "Discard changes")).to_be_hidden()

    await count.fill("50")
    await button(page, "Regenerate").click()
    await expect(count).to_have_value("100")


async def test_a_state_edit_leaves_a_waiting_question_and_goes_with_its_answer(visit):
    def confirm(state):
        interrupt("Sure?", response_schema={"type": "boolean"})

    page = await visit(counting_app(confirm))
    await ask(page, "Go", "waiting")
    await button(page, "State").click()
    await page.get_by_label("count").fill("5")
    await expect(button(page, "Run with this state")).to_be_disabled()
    await button(page, "Run with this state").click(force=True)
    await button(page, "Yes").click()
    await expect(page.get_by_label("count")).to_have_value("10")


@dataclass
class Context:
    model: Literal["small", "large"] = "small"
    depth: int = 1
    secret: str = "server's own"


async def test_settings_go_with_every_run_and_survive_a_reload(visit):
    def tell(state, runtime: Runtime[Context]):
        return {"messages": [AIMessage(f"{runtime.context.model} {runtime.context.depth}")]}

    graph = StateGraph(MessagesState, Context).add_node(tell).add_edge(START, "tell").compile(InMemorySaver())
    page = await visit(
        create_app(graph, context={"depth": 3}, client_context=["model", "depth"], playground=True)
    )
    await button(page, "Settings").click()
    await expect(page.locator("#settings label")).to_have_text(["model", "depth"])
    await expect(page.get_by_label("Depth")).to_have_value("3")
    await page.get_by_label("Model").select_option("large")
    await ask(page, "One")
    await reload(page)
    await ask(page, "Two")
    await button(page, "Reset").click()
    await ask(page, "Three")
    await expect(replies(page)).to_have_text(["large 3", "large 3", "small 3"])


class Brief(BaseModel):
    topic: str
    pages: int = Field(ge=1)


class Findings(TypedDict):
    findings: dict


class Research(Brief):
    findings: dict = {}


async def test_a_graph_with_no_chat_gets_a_form_and_shows_its_result(visit):
    briefs = []

    def research(state):
        briefs.append((state.topic, state.pages))
        return {"findings": {"about": state.topic, "pages": state.pages}}

    builder = StateGraph(Research, input_schema=Brief, output_schema=Findings)
    graph = builder.add_node(research).add_edge(START, "research").compile(InMemorySaver())
    page = await visit(create_app(graph, playground=True))
    await expect(message_box(page)).to_have_attribute("placeholder", "topic")
    await send(page, "Bees: a survey")
    await expect(page.get_by_label("Pages")).to_have_accessible_description(re.compile("required"))
    await page.get_by_label("Pages").fill("4")
    await button(page, "Run").click()
    for _ in ("live", "after a reload"):
        await expect(page.locator(".data dd")).to_have_text(["Bees: a survey", "4"])
        await settle(page)
        await reload(page)

    await button(page, "Regenerate").click()
    await expect(page.get_by_role("group", name="Branches")).to_contain_text("2 of 2")
    await settle(page)
    await button(page, "Edit").click()
    await page.get_by_label("Edit message").fill("topic: Wasps\npages: 5")
    await page.keyboard.press("Enter")
    await expect(page.locator(".editor").get_by_role("alert")).to_contain_text("JSON")
    await page.get_by_label("Edit message").fill('topic: "Wasps"\npages: 5')
    await page.keyboard.press("Enter")
    await expect(page.locator(".data dd")).to_have_text(["Wasps", "5"])
    assert briefs == [("Bees: a survey", 4), ("Bees: a survey", 4), ("Wasps", 5)]


async def test_the_drawing_lights_running_nodes_also_inside_a_subgraph(visit, puppet):
    def idle(state):
        return {}

    inner = (
        StateGraph(MessagesState)
        .add_sequence([("read", idle), ("write", speaker(puppet))])
        .add_edge(START, "read")
    )
    builder = StateGraph(MessagesState).add_sequence(
        [("audit", idle), ("team", inner.compile()), ("write", idle)]
    )
    builder.add_edge(START, "audit").add_conditional_edges(
        "write", lambda _: "done", {"more": "team", "again": "write", "done": END}
    )
    page = await visit(
        create_app(builder.compile(), hide=["audit"], playground=True),
        viewport={"width": 1440, "height": 900},
    )

    async def expect_nodes(selector, names):
        await expect(page.locator(f".drawing .node{selector}:not(.end)")).to_have_text(names)

    await expect_nodes("", ["▾ team", "read", "write", "write"])
    await expect(page.locator(".drawing .label")).to_have_text(["done", "more"])
    await begin_answer(page, puppet)
    await expect_nodes(".running", ["▾ team", "write"])
    await expect(page.locator("#outcome small")).to_have_text("team, write")
    await expect_nodes(":not(.visited)", ["write"])
    puppet.say(end=True)
    await settle(page)
    await expect_nodes(".running", [])

    await page.get_by_role("button", name="team, ran 1 time").press("Enter")
    await expect_nodes(".visited", ["▸ team", "write"])


async def test_after_a_restart_with_new_code_the_page_keeps_its_chat_and_draws_the_new_graph(visit):
    def draft(state):
        return {"messages": [AIMessage(f"Draft {len(state['messages'])}")]}

    def polish(state):
        return {}

    port = free_port()
    async with serving(create_app(chain(draft), playground=True), port) as url:
        page = await visit(url, viewport={"width": 1440, "height": 900})
        await ask(page, "One")
    async with serving(create_app(chain(draft, polish), playground=True), port):
        await ask(page, "Two")
        await expect(page.locator(".drawing .visited")).to_have_text(["draft", "polish"])
        await expect(replies(page)).to_have_text(["Draft 1", "Draft 3"])
