"""A seeded random user, on the graphs that real apps have. Whatever they do, the thread stays sound."""

import os
import random

import pytest
from langchain_core.messages import ToolMessage

from agui_langgraph.protocol.transcript import open_calls
from tests.support import VERSIONS
from tests.threads.apps import GRAPHS, NAMES, agent, by_hand, deep, nested, summarising, supervised, swarm
from tests.threads.moves import PAINT

STOPS = [
    "RUN_STARTED",
    "STEP_STARTED",
    "TEXT_MESSAGE_CONTENT",
    "TOOL_CALL_ARGS",
    "TOOL_CALL_END",
    "TOOL_CALL_RESULT",
]


def view(messages):
    return [
        (m["role"], m.get("content") or "", m["id"], [call["id"] for call in m.get("toolCalls", ())])
        for m in messages
        if m["role"] != "tool"
    ], sorted((m["toolCallId"], m["content"]) for m in messages if m["role"] == "tool")


def assert_sound_prompt(prompt):
    owed = set()
    for message in prompt:
        if isinstance(message, ToolMessage):
            assert message.tool_call_id in owed, "a result without its call"
            owed.remove(message.tool_call_id)
        else:
            assert not owed, "an open call"
            owed = {call["id"] for call in getattr(message, "tool_calls", ())}
    assert not owed, "an open call"
    said = [m.text for m in prompt if m.text.startswith(("reply ", "user ")) and len(m.text.split()) > 1]
    assert len(said) == len(set(said)), "a duplicate"


class User:
    """Makes random moves, and remembers what the thread must then hold."""

    def __init__(self, rng, words, *, shares_tone):
        self.rng, self.words, self.shares_tone = rng, words, shares_tone
        # The user messages, the tone that each was sent with, and the tone now.
        self.asked, self.tones, self.tone = [], [], None

    def move(self, step, tab, thread):
        """Prepares the tab. Returns the action, and the new message and the options for its run."""
        rng, options = self.rng, {"tools": PAINT}
        users = [n for n, message in enumerate(tab.messages) if message["role"] == "user"]
        text = " ".join([f"user {step}", *dict.fromkeys(rng.sample(self.words, rng.randrange(4)))])
        choices = ["send", "send", *(["regenerate", "edit", "reload"] if users else [])]
        choices += ["answer"] * 6 if waits(thread) else []
        action = rng.choice(choices)
        if action == "reload":
            tab.messages, tab.state, tab.bookmark = [], {}, None
            return action, None, options
        if action == "send":
            self.asked.append(text)
            self.tones.append(self.tone)
            waiting = thread["interrupts"]
            options["resume"] = [{"interruptId": i["id"], "status": "cancelled"} for i in waiting]
        elif action == "answer":
            options["resume"] = self._answer(tab, thread)
        else:
            tone = self.tone
            turn = self._go_back(step, tab, users, text if action == "edit" else None)
            if action == "regenerate" and turn == len(users) - 1 and thread["outcome"]["type"] == "error":
                action, self.tone = "retry", tone
        if self.shares_tone and rng.random() < 0.3:
            self.tone = tab.state["tone"] = f"tone {step}"
            if action not in ("answer", "retry"):
                self.tones[-1] = self.tone
        # The client trips over its own abort if a RUN_ERROR is already on its way.
        if rng.random() < 0.4 and "boom" not in self.asked[-1]:
            options["abort_after"] = rng.choice(STOPS)
        return action, text if action == "send" else None, options

    def _answer(self, tab, thread):
        for call_id in () if thread["interrupts"] else thread["pendingToolCallIds"]:
            tab.messages.append({"id": f"r{call_id}", "role": "tool", "toolCallId": call_id, "content": "ok"})
        return [
            {"interruptId": i["id"], "status": "resolved", "payload": {"approved": self.rng.random() < 0.7}}
            for i in thread["interrupts"]
        ]

    def _go_back(self, step, tab, users, edited):
        turn = self.rng.choice([len(users) - 1, self.rng.randrange(len(users))])
        tab.messages = tab.messages[: users[turn] + 1]
        if edited:
            tab.messages[-1]["content"] = edited
        if edited and turn and self.rng.random() < 0.5:
            tab.messages[-1]["id"] = f"edit-{step}"
        self.asked = [*self.asked[:turn], tab.messages[-1]["content"]]
        self.tones, self.tone = self.tones[: turn + 1], self.tones[turn]
        return turn


def waits(thread):
    return thread["interrupts"] or thread.get("pendingToolCallIds")


def assert_results_are_remembered(before, after, prompt):
    inside_tools = [m for m in after if "parentToolCallId" in m.get("metadata", ())]
    nested_calls = {call["id"] for m in inside_tools for call in m.get("toolCalls", ())}
    results = [m for m in before if m["role"] == "tool" and m["toolCallId"] not in nested_calls]
    done = {m["content"] for m in results if m["metadata"]["status"] == "success"}
    assert done <= {m.text for m in prompt}, "a finished call is forgotten"


def assert_client_has_the_thread(turn, thread):
    assert (view(turn.messages), turn.state) == (view(thread["messages"]), thread["state"])
    if not thread["interrupts"]:
        assert [call["id"] for call in open_calls(thread["messages"])] == thread.get("pendingToolCallIds", [])


@pytest.mark.parametrize("seed", range(int(os.environ.get("WALKS", 1))))
@pytest.mark.parametrize("build", GRAPHS)
async def test_any_user(site, build, seed):
    graph, model = build()
    shared = [] if build is supervised else ["tone"]
    site, rng = await site(graph, shared_state=shared), random.Random(seed)
    version, in_step = rng.choice(VERSIONS), False
    user = User(rng, [*NAMES, "quick", "slow", *GRAPHS[build]], shares_tone=bool(shared))
    for step in range(10):
        thread = await site.thread()
        # A new tab also forgets the interrupts that the old one would insist on.
        site.client = site.copy_tab(version=version)
        action, text, options = user.move(step, site.client, thread)
        model.seen.clear()
        turn = await site.run(text, **options)
        now = await site.thread()
        before, after, asked = thread["messages"], now["messages"], user.asked
        print(step, action, asked, options)  # the way here, shown if a check fails

        assert "SECRET" not in str([turn.events, after])
        assert [m["content"] for m in after if m["role"] == "user"] == asked
        assert now["state"].get("tone") == user.tone
        if action in ("send", "answer", "reload"):
            assert {m["id"] for m in before} <= {m["id"] for m in after}, "a message vanished"
        for prompt in model.seen:
            assert_sound_prompt(prompt)
            heard = [m.text for m in prompt if m.text.startswith("user ")]
            assert heard == (asked[len(asked) - len(heard) :] if build is summarising else asked)
        if action == "send" and model.seen and build in (agent, nested, deep, by_hand, swarm):
            assert_results_are_remembered(before, after, model.seen[0])
        finished = turn.events[-1]["type"] == "RUN_FINISHED"
        if "abort_after" not in options:
            assert_client_has_the_thread(turn, now)
            assert finished or "boom" in asked[-1]
            if finished and in_step and action not in ("reload", "retry") and not waits(thread):
                assert not turn.of_type("MESSAGES_SNAPSHOT"), "a needless snapshot"
        in_step = finished and "abort_after" not in options
