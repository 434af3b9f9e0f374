"""A seeded random user, on the graphs that real apps have. Whatever they do, the thread stays sound."""

import os
import random

import pytest
from langchain_core.messages import ToolMessage

from agui_langgraph.transcript import open_calls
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


@pytest.mark.parametrize("seed", range(int(os.environ.get("WALKS", 1))))
@pytest.mark.parametrize("build", GRAPHS)
async def test_any_user(site, build, seed):
    graph, model = build()
    shared = [] if build is supervised else ["tone"]
    site, rng = await site(graph, shared_state=shared), random.Random(seed)
    version = rng.choice(VERSIONS)
    asked, tones, tone, in_step = [], [], None, False
    for step in range(10):
        thread = await site.thread()
        before = thread["messages"]
        # A new tab also forgets the interrupts that the old one would insist on.
        tab = site.client = site.new_tab(
            messages=site.client.messages, state=site.client.state, version=version
        )
        users = [n for n, message in enumerate(tab.messages) if message["role"] == "user"]
        words = rng.sample([*NAMES, "quick", "slow", *GRAPHS[build]], rng.randrange(4))
        text, options = " ".join([f"user {step}", *dict.fromkeys(words)]), {"tools": PAINT}
        choices = ["send", "send", *(["regenerate", "edit", "reload"] if users else [])]
        choices += ["answer"] * 6 if thread["interrupts"] or thread.get("pendingToolCallIds") else []
        action = rng.choice(choices)
        if action == "send":
            asked.append(text)
            tones.append(tone)
            options["resume"] = [
                {"interruptId": i["id"], "status": "cancelled"} for i in thread["interrupts"]
            ]
        elif action == "reload":
            tab.messages, tab.state, text = [], {}, None
        elif action == "answer":
            text = None
            options["resume"] = [
                {"interruptId": i["id"], "status": "resolved", "payload": {"approved": rng.random() < 0.7}}
                for i in thread["interrupts"]
            ]
            for call_id in () if thread["interrupts"] else thread["pendingToolCallIds"]:
                tab.messages.append(
                    {"id": f"r{call_id}", "role": "tool", "toolCallId": call_id, "content": "ok"}
                )
        else:
            turn_number = rng.choice([len(users) - 1, rng.randrange(len(users))])
            tab.messages = tab.messages[: users[turn_number] + 1]
            if action == "edit":
                tab.messages[-1]["content"] = text
            if action == "edit" and turn_number and rng.random() < 0.5:
                tab.messages[-1]["id"] = f"edit-{step}"
            asked, text = [*asked[:turn_number], tab.messages[-1]["content"]], None
            tones, tone = tones[: turn_number + 1], tones[turn_number]
        if shared and action != "reload" and rng.random() < 0.3:
            tone = tab.state["tone"] = f"tone {step}"
            if action != "answer":
                tones[-1] = tone
        # The client trips over its own abort if a RUN_ERROR is already on its way.
        if action != "reload" and rng.random() < 0.4 and "boom" not in asked[-1]:
            options["abort_after"] = rng.choice(STOPS)
        model.seen.clear()
        turn = await site.run(text, **options)
        now = await site.thread()
        after = now["messages"]
        print(step, action, asked, options)  # the way here, shown if a check fails

        assert "SECRET" not in str([turn.events, after])
        assert [m["content"] for m in after if m["role"] == "user"] == asked
        if action in ("send", "answer", "reload"):
            assert {m["id"] for m in before} <= {m["id"] for m in after}, "a message vanished"
        for prompt in model.seen:
            assert_sound_prompt(prompt)
            heard = [m.text for m in prompt if m.text.startswith("user ")]
            assert heard == (asked[len(asked) - len(heard) :] if build is summarising else asked)
        assert now["state"].get("tone") == tone
        if model.seen and build in (agent, nested, deep, by_hand, swarm):
            nested_calls = {
                c["id"]
                for m in after
                if "parentToolCallId" in m.get("metadata", ())
                for c in m.get("toolCalls", ())
            }
            done = {
                m["content"]
                for m in before
                if m["role"] == "tool"
                and m["metadata"]["status"] == "success"
                and m["toolCallId"] not in nested_calls
            }
            if action == "send":
                assert done <= {m.text for m in model.seen[0]}, "a finished call is forgotten"
        finished = turn.events[-1]["type"] == "RUN_FINISHED"
        if "abort_after" not in options:
            assert (view(turn.messages), turn.state) == (view(after), now["state"])
            if not now["interrupts"]:
                assert [call["id"] for call in open_calls(after)] == now.get("pendingToolCallIds", [])
            if (
                finished
                and in_step
                and action != "reload"
                and not thread["interrupts"]
                and not thread.get("pendingToolCallIds")
            ):
                assert not turn.of_type("MESSAGES_SNAPSHOT"), "a needless snapshot"
            if not finished:
                assert "boom" in asked[-1]
        in_step = finished and "abort_after" not in options
