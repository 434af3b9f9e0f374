"""Snapshots for assistant-ui's AG-UI runtime. tests/frontends drives the real one."""

import pytest

from agui_langgraph import create_app
from agui_langgraph.testing import ScriptedModel, call
from tests.dialects.graphs import agent, delegating, weather
from tests.support import of_type, post, run_input, texts


@pytest.mark.parametrize(("message_id", "is_assistant_ui"), [("QyIZ8Fc", True), ("m1", False)])
async def test_only_its_snapshots_lack_what_it_has_nested(serve, saver, message_id, is_assistant_ui):
    specialist = agent(ScriptedModel([call("weather", {"city": "Oslo"}), "Nested"]), weather)
    graph = delegating(ScriptedModel([call("research", {"topic": "Oslo"}), "Mild"]), specialist, saver)
    asked = {"id": message_id, "role": "user", "content": "Weather?"}
    events = await post(await serve(create_app(graph)), run_input(None, messages=[asked], run_id="CFqn9L5"))
    assert {"Nested", "Mild"} <= set(texts(events).values())
    messages = of_type(events, "MESSAGES_SNAPSHOT")[-1]["messages"]
    top_level = [message["role"] for message in messages if "subagentRunId" not in message]
    assert top_level == ["user", "assistant", "tool", "assistant"]
    assert len(messages) - len(top_level) == (0 if is_assistant_ui else 3)
