"""Whatever users, other programs and failures do to a thread, these four things hold.

1. Every turn that was accepted can be read back.
2. The model's history is the branch on screen.
3. No tool runs again once its result is stored, and an approved one never runs again unasked.
4. No prompt reaches a client.

Set WALKS for more seeds, and to fail at every write of the databases too.
"""

import asyncio
import itertools
import os
import random
from collections import Counter
from uuid import uuid4

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, before_agent
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import tool
from langgraph.prebuilt import ToolRuntime

from agui_langgraph import ui
from agui_langgraph.middleware import FrontendMiddleware
from agui_langgraph.testing import ScriptedModel
from tests.graphs import chain
from tests.threads.faults import Link, prune
from tests.threads.moves import PAINT
from tests.threads.tabs import Tab, events_in, said, worker
from tests.threads.test_walk import assert_sound_prompt

SAVERS = ["memory", "sqlite", "postgres"] if "WALKS" in os.environ else ["memory"]
WORDS = ["look", "look", "pay", "delegate", "paint", "flaky"]


class Shop:
    """An agent that calls the tools which a message names, and the books of what its tools have done."""

    def __init__(self, saver, mode="batched"):
        self.saver, self.mode, self.thread_id = saver, mode, uuid4().hex
        self.numbers = itertools.count()
        self.prompts, self.violations, self.links = [], [], []
        self.starts, self.approvals = Counter(), Counter()
        # For each user message and tool, the calls made since the user last asked for that message anew.
        self.calls = {}
        self.failed_once = set()

    def start_worker(self):
        link = Link(self.saver)
        self.links.append(link)
        link.graph = self.graph(link)
        link.http = worker(link.graph)
        return link

    def is_stored(self, call_id):
        return any(call_id in link.stored_results for link in self.links)

    def graph(self, link):
        def begin(runtime, name):
            if link.is_down:  # a dead process runs nothing
                raise ConnectionError
            call_id = runtime.tool_call_id
            self.starts[call_id] += 1
            earlier = self.calls.setdefault((asked(runtime.state["messages"])[-1], name), set())
            earlier.add(call_id)
            if any(map(self.is_stored, earlier)):
                self.violations.append(f"{name} ran again after its result was stored")
            if name == "pay" and self.starts[call_id] > self.approvals[call_id]:
                self.violations.append("pay ran without an approval of its own")

        @tool
        async def look(runtime: ToolRuntime) -> str:
            """Draws a card."""
            begin(runtime, "look")
            ui.mount("card", {"title": runtime.tool_call_id})
            return "looked"

        @tool
        async def pay(runtime: ToolRuntime) -> str:
            """Needs approval."""
            begin(runtime, "pay")
            return "paid"

        @tool
        async def delegate(runtime: ToolRuntime) -> str:
            """Asks another agent."""
            begin(runtime, "delegate")
            helper = create_agent(ScriptedModel(["from within"]), name="helper")
            return (await helper.ainvoke({"messages": ["SECRET brief"]}))["messages"][-1].text

        @before_agent
        def retrieve(state, runtime):
            return (
                {"messages": [HumanMessage("SECRET context")]}
                if state["messages"][-1].type == "human"
                else None
            )

        def reply(messages):
            self.prompts.append(messages)
            text = asked(messages)[-1]
            start = max(n for n, message in enumerate(messages) if message.text == text)
            done = {call["name"] for m in messages[start:] for call in getattr(m, "tool_calls", ())}
            wanted = [name for name in text.split()[2:] if name not in (*done, "flaky")]
            if not wanted and "flaky" in text and text not in self.failed_once:
                self.failed_once.add(text)
                return TimeoutError("SECRET")
            calls = [{"name": name, "args": {}, "id": f"c{next(self.numbers)}"} for name in wanted]
            return AIMessage(f"reply {next(self.numbers)}", tool_calls=calls)

        review = HumanInTheLoopMiddleware({"pay": True}, interrupt_mode=self.mode)
        middleware = [retrieve, review, FrontendMiddleware()]
        model = ScriptedModel(reply)
        return create_agent(model, [look, pay, delegate], middleware=middleware, checkpointer=link.saver)

    def approve(self, interrupts):
        self.approvals.update(interrupt.get("toolCallId") for interrupt in interrupts)
        return [
            {"interruptId": i["id"], "status": "resolved", "payload": {"approved": True}} for i in interrupts
        ]

    def asked_anew(self, text):
        self.calls = {key: calls for key, calls in self.calls.items() if key[0] != text}

    def check_prompts(self, screen):
        """`screen` is the transcript of the branch that was just run."""
        root = [m for m in screen if "subagentRunId" not in m]
        for prompt in self.prompts:
            assert_sound_prompt(prompt)
            heard = [m.text for m in prompt if m.text.startswith(("user ", "reply "))]
            assert heard == said(root)[: len(heard)]
            assert asked(prompt) == said(root, ["user"])
        self.prompts.clear()
        assert not self.violations


def asked(messages):
    return [message.text for message in messages if message.text.startswith("user ")]


class Walk:
    def __init__(self, shop, rng):
        self.shop, self.rng = shop, rng
        self.workers = [shop.start_worker(), shop.start_worker()]
        self.tabs = [Tab(self.workers[0].http, shop.thread_id) for _ in range(3)]
        self.accepted = set()

    async def step(self, number):
        rng, shop = self.rng, self.shop
        tab, link = rng.choice(self.tabs), rng.choice(self.workers)
        tab.http, tab.body = link.http, None
        text = " ".join([f"user {number}", *dict.fromkeys(rng.sample(WORDS, rng.randrange(3)))])
        newest = await tab.read()
        moves = [self.send] * 3 + [self.send_with_intent, self.send_simple, self.send_use_chat, self.reload]
        moves += [self.edit, self.regenerate, self.switch_branch] if tab.screen else []
        moves += [self.outside, self.prune] if newest["messages"] else []
        moves += [self.answer] * 10 if newest["interrupts"] or newest.get("pendingToolCallIds") else []
        move = rng.choice(moves)
        may_fail = move in (self.send, self.send_with_intent, self.edit, self.regenerate, self.answer)
        fault = rng.choice([None, None, "outage", "kill"]) if may_fail else None
        link.fail_after(rng.randrange(16) if fault else None)
        print(number, self.tabs.index(tab), move.__name__, text, fault, link.writes_left)  # shown on failure
        await move(tab, text)
        if link.is_down and fault == "kill":
            self.workers[self.workers.index(link)] = link = shop.start_worker()
            tab.http = link.http
            # The client heard nothing of the run.
            tab.messages, tab.state = self.before
        was_cut = fault and (tab.http is not self.sent_to or link.is_down)
        link.restore()
        has_failed = tab.body and (tab.http is not self.sent_to or tab.end.get("type") != "RUN_FINISHED")
        if has_failed and rng.random() < 0.7:
            print("  repeat")
            await tab.repeat()
            self.note(tab)
            was_cut = False
        await self.check(tab, is_in_step=bool(tab.body and tab.events and not was_cut))

    async def check(self, tab, *, is_in_step):
        thread = await tab.read()
        if is_in_step:
            thread = await tab.read(branch=tab.state["_agui"].partition(".")[0])
            assert tab.screen == said(thread["messages"])
        self.shop.check_prompts(thread["messages"])
        branches = await tab.branches()
        assert self.accepted <= {text for branch in branches for text in branch}
        assert "SECRET" not in str([branches, thread])

    def note(self, tab):
        assert "SECRET" not in tab.reply.text
        assert tab.reply.status_code in (200, 422, 503), tab.reply.text
        if tab.events:
            self.accepted.update(said(tab.body["messages"], ["user"])[-1:])
        elif tab.reply.status_code == 422:
            assert tab.end["code"] == "interrupt_pending"
            tab.messages, tab.state, tab.body = [], {}, None

    async def post(self, tab, request):
        self.sent_to, held = tab.http, tab.copy()
        await request
        known = {message["id"] for message in held.messages}
        self.before = held.messages + [m for m in tab.body["messages"] if m["id"] not in known], held.state
        self.note(tab)

    async def send(self, tab, text):
        await self.post(tab, tab.send(text, tools=PAINT))

    async def send_with_intent(self, tab, text):
        await tab.load() if "_agui" not in tab.state else None
        await self.post(tab, tab.intend("send", text))

    async def send_simple(self, tab, text):
        body = {"threadId": tab.thread, "messages": [{"role": "user", "content": text}]}
        await self.post_to_dialect(tab, "/simple", body, text)

    async def send_use_chat(self, tab, text):
        messages = (await tab.read(dialect="ai-sdk"))["messages"]
        messages.append({"id": uuid4().hex, "role": "user", "parts": [{"type": "text", "text": text}]})
        body = {"id": tab.thread, "messages": messages, "trigger": "submit-message"}
        await self.post_to_dialect(tab, "/ai-sdk", body, text)

    async def post_to_dialect(self, tab, path, body, text):
        before = await tab.history()
        reply = (await tab.http.post(path, json=body)).raise_for_status()
        assert events_in(reply)
        assert "SECRET" not in reply.text
        assert (await tab.history())[: len(before) + 1] == [*before, text]
        self.accepted.add(text)

    async def edit(self, tab, text):
        await tab.load(
            branch=tab.state["_agui"].partition(".")[0]
        ) if "_agui" in tab.state else await tab.load()
        if users := said(tab.messages, ["user"]):
            old = tab.cut_to(self.rng.choice(users)).messages.pop()
            keeps_id = not tab.messages or self.rng.random() < 0.5
            tab.messages.append(
                {"id": old["id"] if keeps_id else uuid4().hex, "role": "user", "content": text}
            )
            await self.post(tab, tab.send(tools=PAINT))

    async def regenerate(self, tab, text):
        if users := said((await tab.load()).messages, ["user"]):
            self.shop.asked_anew(chosen := self.rng.choice(users))
            await self.post(tab, tab.cut_to(chosen).send(tools=PAINT))

    async def answer(self, tab, text):
        thread = await (await tab.load()).read()
        for call_id in () if thread["interrupts"] else thread["pendingToolCallIds"]:
            tab.messages.append({"id": uuid4().hex, "role": "tool", "toolCallId": call_id, "content": "ok"})
        await self.post(tab, tab.send(resume=self.shop.approve(thread["interrupts"]), tools=PAINT))

    async def reload(self, tab, text):
        await tab.load()

    async def switch_branch(self, tab, text):
        if branches := (await tab.read()).get("branches"):
            await tab.load(branch=self.rng.choice(branches)["id"])

    async def outside(self, tab, text):
        graph, config = self.workers[0].graph, {"configurable": {"thread_id": tab.thread}}
        state = await graph.aget_state(config)
        # A program that sends a message while calls are open would break the thread for any provider.
        if (
            state.values
            and not state.tasks
            and getattr(state.values["messages"][-1], "tool_calls", None) == []
        ):
            text = " ".join(text.split()[:2])
            await graph.ainvoke({"messages": [text]}, config)
            self.accepted.add(text)

    async def prune(self, tab, text):
        # Until a run of ours records them, only its checkpoints show which are an outside run's prompts.
        head = await self.shop.saver.aget_tuple(
            {"configurable": {"thread_id": tab.thread, "checkpoint_ns": ""}}
        )
        if head and "agui_run_id" in head.metadata:
            await prune(self.shop.saver, tab.thread)


@pytest.mark.parametrize("seed", range(int(os.environ.get("WALKS", 2))))
async def test_any_users_and_failures(any_saver, seed):
    rng = random.Random(f"{seed} {type(any_saver).__name__}")
    walk = Walk(Shop(any_saver, rng.choice(["batched", "per_call"])), rng)
    for number in range(20):
        await walk.step(number)


async def cut_at(shop, writes, fault, request):
    """Make a request that fails at this write, and repeat it. None if it needs fewer writes."""
    link = shop.start_worker()
    tab = Tab(link.http, shop.thread_id)
    body = await request(tab)
    link.fail_after(writes)
    state = tab.state
    await tab.send(**body)
    if fault == "kill":
        tab.messages, tab.state = tab.body["messages"], state
    if not link.is_down:
        return None
    link.restore() if fault == "outage" else setattr(tab, "http", shop.start_worker().http)
    return tab if fault == "outage" and tab.end.get("type") == "RUN_FINISHED" else await tab.repeat()


@pytest.mark.parametrize("saver_source", SAVERS, indirect=True)
@pytest.mark.parametrize("fault", ["outage", "kill"])
async def test_a_failure_at_every_write_of_a_turn(any_saver, fault):
    async def request(tab):
        return {"text": "user 0 look delegate"}

    for writes in itertools.count():
        shop = Shop(any_saver)
        if not (tab := await cut_at(shop, writes, fault, request)):
            break
        messages = (await tab.read())["messages"]
        print(writes, said(messages))
        assert tab.end["outcome"] == {"type": "success"}
        assert tab.screen == said(messages) == (await tab.branches())[0]
        # If a result was shown and then lost, the model is told of it, and of the other call as stopped.
        results = said(messages, ["tool"])
        assert (len(results), results.count("looked")) == (2, 1)
        nested = said([message for message in messages if "subagentRunId" in message])
        assert nested == ["from within"] or (not nested and "from within" not in results)
        assert [m["activityType"] for m in messages if m["role"] == "activity"] == ["card"]
        assert messages[-1]["content"].startswith("reply")
        assert "SECRET" not in str(messages)
        assert not shop.violations
    assert writes > 10


class Workshop(Shop):
    """Every node draws a card and speaks. `mode` is the checkpointer of the graph in the middle."""

    def graph(self, link):
        def named(name, inner=None):
            async def node(state):
                ui.mount("card", {"title": name})
                reply = await ScriptedModel([name], tags=["tagged"]).ainvoke("?")
                if inner:
                    await inner.ainvoke({"messages": ["SECRET"]})
                return {"messages": [("ai", reply.text)]}

            node.__name__ = name
            return node

        inner = chain(named("b1"), named("b2"), checkpointer=self.mode)
        return chain(named("a"), named("b", inner), named("c"), checkpointer=link.saver)


@pytest.mark.parametrize("nested_checkpointer", [None, False])
@pytest.mark.parametrize("saver_source", SAVERS, indirect=True)
@pytest.mark.parametrize("fault", ["outage", "kill"])
async def test_each_card_and_reply_is_there_once_after_any_failure(any_saver, fault, nested_checkpointer):
    async def request(tab):
        return {"text": "user 0"}

    for writes in itertools.count():
        if not (tab := await cut_at(Workshop(any_saver, nested_checkpointer), writes, fault, request)):
            break
        messages = (await tab.read())["messages"]
        cards = [m["content"]["title"] for m in messages if m["role"] == "activity"]
        assert sorted(cards) == sorted(said(messages, ["assistant"])) == ["a", "b", "b1", "b2", "c"], writes
        assert tab.screen == said(messages)
    assert writes > 10


@pytest.mark.parametrize("mode", ["batched", "per_call"])
@pytest.mark.parametrize("saver_source", SAVERS, indirect=True)
@pytest.mark.parametrize("fault", ["outage", "kill"])
async def test_a_failure_at_every_write_after_an_approval(any_saver, fault, mode):
    for writes in itertools.count():
        shop = Shop(any_saver, mode)

        async def request(tab, shop=shop):
            return {"resume": shop.approve((await tab.send("user 0 pay")).interrupts)}

        if not (tab := await cut_at(shop, writes, fault, request)):
            break
        print(writes, tab.end, shop.starts)
        if tab.interrupts:
            # A worker that lives knows whether the tool has started.
            assert fault == "kill" or shop.starts
            await tab.send(resume=shop.approve(tab.interrupts))
        assert tab.end["outcome"] == {"type": "success"}
        assert said(tab.messages, ["tool"]) == ["paid"]
        assert tab.messages[-1]["content"].startswith("reply")
        assert not shop.violations
    assert writes > 5


async def test_two_workers_that_each_get_a_turn_make_two_branches(any_saver):
    both_running, running = asyncio.Event(), []

    async def wait_for_the_other(state, runtime):
        running.append(state["messages"][-1].text)
        if {"a", "b"} <= set(running):
            both_running.set()
        if running[-1] in "ab":
            await both_running.wait()

    model = ScriptedModel(lambda messages: f"re {messages[-1].text}")
    graph = create_agent(model, middleware=[before_agent(wait_for_the_other)], checkpointer=any_saver)
    for past in ([], ["one", "re one"]):
        both_running.clear()
        running.clear()
        first = Tab(worker(graph), uuid4().hex)
        await first.send("one") if past else None
        second = first.copy(worker(graph))
        racing = asyncio.create_task(first.send("a"))
        while "a" not in running:
            await asyncio.sleep(0.005)
        await asyncio.gather(racing, second.send("b"))
        assert sorted(await first.branches()) == [[*past, "a", "re a"], [*past, "b", "re b"]]
        await first.send("more")
        assert [message.text for message in model.seen[-1]] == [*past, "a", "re a", "more"]
