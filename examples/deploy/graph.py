"""A scripted agent that counts slowly and names its process, so that there is a run to interrupt."""

import os
import re

from langchain.agents import create_agent
from langchain_core.messages import BaseMessage
from langgraph.checkpoint.base import BaseCheckpointSaver

from agui_langgraph.testing import ScriptedModel


def count(messages: list[BaseMessage]) -> str:
    asked = re.search(r"\d{1,4}", messages[-1].text)
    numbers = " ".join(str(number + 1) for number in range(int(asked[0]) if asked else 100))
    turn = sum(message.type == "human" for message in messages)
    return f"Process {os.getpid()}, turn {turn}: {numbers}"


def build_graph(checkpointer: BaseCheckpointSaver):
    model = ScriptedModel(count, delay=0.05, record=False)
    return create_agent(model, name="counter", checkpointer=checkpointer)
