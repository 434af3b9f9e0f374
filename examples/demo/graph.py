"""The demo's agents. The supervisor calls the other two as tools, so both can work at once."""

from collections.abc import Callable

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.state import CompiledStateGraph

from .tools import disk_usage, sample_load

SUPERVISOR_PROMPT = (
    "You answer questions about the machine you run on. When a question needs both the researcher and the "
    "analyst, ask them in the same turn so that they work in parallel. Then sum up briefly."
)


def build_graph(model_for: Callable[[str], BaseChatModel]) -> CompiledStateGraph:
    """`model_for` gives the model of the agent with that name."""

    def specialist(name: str, topic: str, tools: list[BaseTool]) -> BaseTool:
        prompt = f"You measure {topic} with your tools and report in one or two sentences."
        agent = create_agent(model_for(name), tools, name=name, system_prompt=prompt)

        @tool(f"ask_{name}", description=f"Give the {name} a task about {topic}.")
        async def ask(task: str) -> str:
            result = await agent.ainvoke({"messages": [("user", task)]})
            return result["messages"][-1].text

        return ask

    team = [
        specialist("researcher", "processor load", [sample_load]),
        specialist("analyst", "disk use", [disk_usage]),
    ]
    return create_agent(
        model_for("supervisor"),
        team,
        name="supervisor",
        system_prompt=SUPERVISOR_PROMPT,
        checkpointer=InMemorySaver(),
    )
