"""Pins how LangChain's middleware marks the messages that it writes."""

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from agui_langgraph.testing import ScriptedModel, call
from agui_langgraph.upstream import sources
from tests.graphs import add


def test_a_rejected_calls_result_names_the_reviewer():
    model, review = (
        ScriptedModel([call("add", {"a": 1, "b": 2}), "No."]),
        HumanInTheLoopMiddleware({"add": True}),
    )
    agent = create_agent(model, [add], middleware=[review], checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "t"}}
    agent.invoke({"messages": ["Add"]}, config)
    messages = agent.invoke(Command(resume={"decisions": [{"type": "reject"}]}), config)["messages"]
    assert [sources.source_of(message) for message in messages] == [None, None, sources.REVIEWER, None]
