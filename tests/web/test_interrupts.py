"""Questions and approvals, in Chromium."""

import re
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Literal

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.types import interrupt
from playwright.async_api import expect
from pydantic import BaseModel, Field

from agui_langgraph import create_app
from agui_langgraph.testing import ScriptedModel, call
from tests.graphs import add, chain, chat, contents, parallel
from tests.support import serving
from tests.support.server import free_port
from tests.web.support import ask, button, reload, replies, settle

LONG_NUMBER = 1234567890123456789


def asking(*nodes):
    return create_app(chain(*nodes, checkpointer=InMemorySaver()), playground=True)


def paying_app(payments, model, checkpointer):
    @tool
    def pay(account: int, amount: int) -> str:
        """Pay into an account."""
        payments.append((account, amount))
        return f"Paid {amount}"

    agent = create_agent(
        model, [pay], middleware=[HumanInTheLoopMiddleware({"pay": True})], checkpointer=checkpointer
    )
    return create_app(agent, playground=True)


async def test_an_edit_keeps_every_digit_and_the_card_shows_what_ran(visit):
    payments = []
    model = ScriptedModel([call("pay", {"account": LONG_NUMBER, "amount": n}) for n in (5, 6)])
    page = await visit(paying_app(payments, model, InMemorySaver()))
    await ask(page, "Pay", "waiting")
    arguments = page.get_by_label("Arguments")
    await arguments.fill((await arguments.input_value()).replace(": 5", ": 7"))

    # The second click must not approve the call that comes next.
    await button(page, "Approve").dblclick(delay=200)

    for _ in ("live", "after a reload"):
        await expect(arguments).to_have_value(re.compile('"amount": 6'))
        card = page.locator(".tool").first
        await expect(card).to_contain_text(re.compile(rf'Edited.*{LONG_NUMBER}, ?"amount": ?7.*Paid 7'))
        await expect(page.get_by_role("group", name="Your answer", exact=True)).to_have_text(
            "Allow pay?Approved, with changes"
        )
        await reload(page, "waiting")
    assert payments == [(LONG_NUMBER, 7)]


async def test_an_approval_survives_a_restart_on_sqlite(visit, tmp_path):
    payments, port, database = [], free_port(), str(tmp_path / "threads.db")
    model = ScriptedModel([call("pay", {"account": 1, "amount": 5}), "Paid."])
    async with (
        AsyncSqliteSaver.from_conn_string(database) as saver,
        serving(paying_app(payments, model, saver), port) as url,
    ):
        page = await visit(url)
        await ask(page, "Pay", "waiting")

    async with (
        AsyncSqliteSaver.from_conn_string(database) as saver,
        serving(paying_app(payments, model, saver), port),
    ):
        await reload(page, "waiting")
        await button(page, "Approve").click()
        await expect(replies(page)).to_have_text(["Paid."])
        await settle(page)
    assert payments == [(1, 5)]


async def test_a_plain_answer_is_the_text_as_typed_and_stays_in_the_conversation(visit):
    typed = ["12345", "1.10", "9400111899223197428490", "true", " [1] "]
    answers = []

    def question(state):
        answers[:] = [interrupt("Which one?") for _ in range(len(typed) + 1)]

    page = await visit(asking(question))
    await ask(page, "Go", "waiting")
    answer = page.get_by_label("Answer", exact=True)
    for text in typed:
        await expect(answer).to_have_value("")
        await answer.fill(text)
        await button(page, "Answer").click()
        await expect(page.locator(".answered").last).to_have_text(text)
        await settle(page, "waiting")
    await answer.fill(f'{{"id": {LONG_NUMBER}')
    await page.get_by_label("Send as JSON").check()
    await button(page, "Answer").click()
    await expect(answer).to_have_accessible_description(re.compile("This is not JSON"))
    await reload(page, "waiting")
    await answer.fill(await answer.input_value() + "}")
    await button(page, "Answer").click()
    await settle(page)

    assert answers == [*typed, {"id": LONG_NUMBER}]
    await reload(page)
    await expect(page.locator(".asked")).to_have_text(["Which one?"] * 6)
    await expect(page.locator(".answered")).to_have_text([*typed, f"id: {LONG_NUMBER}"])


async def test_an_answer_that_the_graph_stores_is_shown_once(visit):
    def question(state):
        return {"messages": [("user", interrupt("Which city?")), ("ai", "Noted.")]}

    page = await visit(asking(question))
    await ask(page, "Go", "waiting")
    await page.get_by_label("Answer", exact=True).fill("Cork")
    await button(page, "Answer").click()
    for _ in ("live", "after a reload"):
        said = page.locator(":is(.bubble, .message, .asked, .answered, .ending):visible")
        await expect(said).to_have_text(["Go", "Which city?", "Cork", "Noted."])
        await settle(page)
        await reload(page)


class Address(BaseModel):
    street: str


class Trip(BaseModel):
    city: str = Field(min_length=3, pattern="^[A-Z]")
    nights: int = Field(2, ge=1, le=30)
    travel: Literal["train", "ferry"]
    flexible: bool
    insured: bool | None = None
    stops: list[str] | None = None
    day: date
    leaving: datetime
    budget: Decimal
    card: int
    remark: str = "Window seat"
    meal: str | None = "Fish"
    home: Address


async def test_a_form_checks_its_fields_and_sends_what_is_on_screen(visit):
    answers = {}

    def plan(state):
        answers["trip"] = interrupt("Where to?", response_schema=Trip)

    def confirm(state):
        answers["sure"] = interrupt({"question": "Sure?"})

    graph = parallel(plan=plan, confirm=confirm, checkpointer=InMemorySaver())
    page = await visit(create_app(graph, playground=True), timezone_id="Asia/Kolkata")
    await ask(page, "Book", "waiting")
    trip, sure = (page.locator(".interrupt", has_text=text) for text in ("Where to?", "Sure?"))
    await sure.get_by_label("Answer", exact=True).fill("an old answer")
    await button(sure, "Answer").click()
    await sure.get_by_label("Answer", exact=True).fill("quite")

    async def fill(**texts):
        for label, text in texts.items():
            await trip.get_by_label(label).fill(text)
        await button(trip, "Answer").click()

    async def expect_problems(**problems):
        for label, problem in problems.items():
            await expect(trip.get_by_label(label)).to_have_accessible_description(re.compile(problem))

    await fill(City="O", Nights="31", Card="1.5", Budget="1,5", Home="{")
    await expect_problems(
        City="at least 3",
        Nights="Enter a number that is at least 1 and at most 30",
        Card="whole number",
        Budget="Enter a number",
        Flexible="required",
        Home="not JSON",
    )
    await expect(trip.get_by_label("City")).to_be_focused()
    await fill(Nights="")
    await expect_problems(Nights="required")

    await trip.get_by_label("Travel").select_option("ferry")
    await trip.get_by_label("Flexible").select_option("No")
    await fill(
        City="oslo",
        Nights="03",
        Card=str(LONG_NUMBER),
        Budget="1.10",
        Stops="Kiel\n\nMalmö\n",
        Remark="",
        Meal="",
        Day="2031-02-03",
        Leaving="2031-02-03T10:30",
        Home='{"street": "A"}',
    )
    # Only the server checks patterns.
    await expect_problems(City="does not match")
    await fill(City="Oslo")
    await settle(page)

    assert answers["sure"] == "quite"
    assert str(answers["trip"].budget) == "1.10"
    assert answers["trip"].model_dump(exclude={"budget"}) == {
        "city": "Oslo",
        "nights": 3,
        "travel": "ferry",
        "flexible": False,
        "insured": None,
        "stops": ["Kiel", "Malmö"],
        "day": date(2031, 2, 3),
        "leaving": datetime(2031, 2, 3, 5, tzinfo=UTC),
        "card": LONG_NUMBER,
        "remark": "",
        "meal": None,
        "home": {"street": "A"},
    }


class Verdict(BaseModel):
    approved: bool
    comment: str | None = None


async def test_a_question_of_yes_or_no_has_two_buttons(visit):
    answers = []

    def questions(state):
        answers[:] = [
            interrupt("Ship it?", response_schema={"type": "boolean"}),
            interrupt("Publish?", response_schema=Verdict),
            interrupt("Really? [Y/n]"),
        ]

    page = await visit(asking(questions))
    await ask(page, "Go", "waiting")
    await expect(page.locator("#interrupts button")).to_have_text(["Yes", "No", "Dismiss"])
    await button(page, "No").click()
    await page.get_by_label("Comment").fill("Fine")
    await button(page, "Yes").click()
    await button(page.locator(".interrupt", has_text="Really?"), "Yes").click()
    await settle(page)
    assert answers == [False, Verdict(approved=True, comment="Fine"), "y"]


async def test_an_approval_offers_only_the_allowed_decisions(visit):
    model = ScriptedModel([call("add", {"a": 1, "b": 2}), "So be it."])
    review = HumanInTheLoopMiddleware({"add": {"allowed_decisions": ["respond"]}})
    agent = create_agent(model, [add], middleware=[review], checkpointer=InMemorySaver())
    page = await visit(create_app(agent, playground=True))
    await ask(page, "Add", "waiting")
    await expect(page.locator("#interrupts button")).to_have_text(["Respond", "Dismiss"])
    await page.get_by_label("Your own result").fill("four")
    await page.get_by_role("button", name="Respond").click()
    await settle(page)
    assert contents(model.seen[1])[-1] == ("tool", "four")


async def test_a_breakpoint_continues_and_can_be_edited_past(visit):
    model = ScriptedModel(["Hello"])
    page = await visit(
        create_app(chat(model, checkpointer=InMemorySaver(), interrupt_before=["speak"]), playground=True)
    )
    await ask(page, "hi", "waiting")
    await page.get_by_role("button", name="Edit").click()
    await page.get_by_label("Edit message").fill("hey")
    await page.keyboard.press("Enter")
    await expect(page.locator(".bubble")).to_have_text("hey")
    await page.get_by_role("button", name="Continue").click()
    await expect(replies(page)).to_have_text(["Hello"])
    assert [contents(seen) for seen in model.seen] == [[("human", "hey")]]


async def test_a_human_interrupt_with_no_call_is_a_decision_about_its_action(visit):
    responses = []

    def review(state):
        action = {"action": "Publish", "args": {"day": "Monday"}}
        config = {"allow_accept": True, "allow_edit": True, "allow_ignore": True, "allow_respond": False}
        responses.extend(interrupt([{"action_request": action, "config": config, "description": "Ready?"}]))

    page = await visit(asking(review))
    await ask(page, "Go", "waiting")
    await page.get_by_label("Arguments").fill('{"day": "Friday"}')
    await button(page, "Approve").click()
    for _ in ("live", "after a reload"):
        await expect(page.get_by_role("group", name="Your answer", exact=True)).to_have_text(
            "PublishApproved, with changes"
        )
        await settle(page)
        await reload(page)
    assert responses == [{"type": "edit", "args": {"action": "Publish", "args": {"day": "Friday"}}}]
