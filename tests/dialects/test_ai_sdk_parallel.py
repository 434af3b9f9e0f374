"""Parallel agents in one UI message, however their events interleave."""

import random

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage

from agui_langgraph import create_app
from agui_langgraph.testing import ScriptedModel, call
from tests.dialects.graphs import thinking
from tests.graphs import add, parallel

NAMES = ["ann", "bob", "cy"]


@pytest.mark.parametrize("seed", range(4))
async def test_every_part_is_whole_and_there_once(serve, use_chat, saver, seed):
    chance = random.Random(seed)

    def member(name):
        # The same call id from each, as some providers give.
        made = [call("add", {"a": n, "b": 0}, id="call_0", text=f"{name} adds {n}") for n in range(2)]
        script = [*made, thinking(f"{name} thinks", f"{name} is done"), AIMessage("Bye")]
        paced = [[chance.random() / 100, reply] for reply in script]
        return create_agent(ScriptedModel(paced, delay=chance.random() / 300), [add], name=name)

    client = await use_chat(
        await serve(create_app(parallel(checkpointer=saver, **{n: member(n) for n in NAMES})))
    )
    await client.send("Go")
    for name in NAMES:
        texts = [text for agent, text in client.said if agent == name]
        assert texts == [f"{name} adds 0", f"{name} adds 1", f"{name} is done"]
        used = [p for p in client.parts("tool-") if p["callProviderMetadata"]["agui"]["agentId"] == name]
        assert [(part["input"]["a"], part["output"]) for part in used] == [(0, "0"), (1, "1")]
    assert sorted(part["text"] for part in client.parts("reasoning")) == [f"{name} thinks" for name in NAMES]

    await client.send("Thanks")
    assert sorted(client.said) == [(name, "Bye") for name in NAMES]
