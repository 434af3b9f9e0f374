"""Any interleaving of agents gives a legal stream whose deltas add up to their scripts."""

import asyncio
import json

from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from pydantic import SkipValidation

from agui_langgraph import GraphAdapter
from agui_langgraph.testing import ScriptedModel
from tests.graphs import chat, parallel, speaker
from tests.support import assert_legal, of_type, run_input, texts

KINDS = ("text", "reasoning", "call0", "call1")
pieces = st.lists(st.tuples(st.sampled_from(KINDS), st.text(max_size=4)), min_size=1, max_size=8)


class TakesTurns(ScriptedModel):
    """Sends each chunk only when the shared order says so."""

    order: SkipValidation[list]
    moved: SkipValidation[asyncio.Condition]

    async def _astream(self, *args, **kwargs):
        for chunk in self.script:
            async with self.moved:
                await self.moved.wait_for(lambda: not self.order or self.order[0] == self.tags[0])
            yield ChatGenerationChunk(message=chunk)
            async with self.moved:
                del self.order[:1]
                self.moved.notify_all()


def chunks(agent, script):
    def arguments(kind, text, first=False):
        names = {"id": f"{agent}-{kind}", "name": "write"} if first else {}
        return AIMessageChunk([], tool_call_chunks=[{"index": int(kind[-1]), "args": text, **names}])

    calls = []
    for kind, text in script:
        if not kind.startswith("call"):
            yield AIMessageChunk([{"type": kind, kind: text, "index": KINDS.index(kind)}])
            continue
        yield arguments(
            kind, ("" if kind in calls else '{"text": "') + json.dumps(text)[1:-1], kind not in calls
        )
        calls.append(kind)
    yield from (arguments(kind, '"}') for kind in dict.fromkeys(calls))


@given(st.lists(st.tuples(pieces, st.booleans()), min_size=1, max_size=4), st.randoms())
async def test_any_interleaving(agents, random):
    scripts = {f"agent{n}": script for n, (script, _) in enumerate(agents)}
    played = {agent: list(chunks(agent, script)) for agent, script in scripts.items()}
    order = [agent for agent, sent in played.items() for _ in sent]
    random.shuffle(order)
    moved = asyncio.Condition()
    nodes = {
        agent: (chat if nested else speaker)(
            TakesTurns(played[agent], order=order, moved=moved, tags=[agent])
        )
        for agent, (_, nested) in zip(scripts, agents, strict=True)
    }

    stream = GraphAdapter(parallel(**nodes)).stream(run_input())
    events = [event.model_dump(mode="json", by_alias=True, exclude_none=True) async for event in stream]

    assert_legal(events)
    assert events[-1].get("outcome") == {"type": "success"} or events[-1]["code"] == "empty_reply"
    shown = {}
    for kind, prefix in (("text", "TEXT_MESSAGE"), ("reasoning", "REASONING_MESSAGE")):
        owners = {e["messageId"]: e["metadata"]["agentId"] for e in of_type(events, f"{prefix}_START")}
        shown |= {(owners[key], kind): text for key, text in texts(events, f"{prefix}_CONTENT").items()}
    for call_id, arguments in texts(events, "TOOL_CALL_ARGS").items():
        shown[tuple(call_id.split("-"))] = json.loads(arguments)["text"]
    expected = {}
    for agent, script in scripts.items():
        for kind, text in script:
            if text or kind.startswith("call"):
                expected[agent, kind] = expected.get((agent, kind), "") + text
    assert shown == expected
