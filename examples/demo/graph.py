"""The demo's agents. The supervisor calls the other two as tools, so both can work at once."""

from collections.abc import Callable
from pathlib import Path

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ModelRetryMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.state import CompiledStateGraph

from agui_langgraph import ui

from .components import Table
from .tools import ask_for_report_details, disk_usage, report_writer, sample_load

SUPERVISOR_PROMPT = (
    "You answer questions about the machine you run on. When a question needs both the researcher and the "
    "analyst, ask them in the same turn so that they work in parallel. Then sum up briefly. "
    "Before you write a report, ask for its details with the form."
)


def build_graph(model_for: Callable[[str], BaseChatModel], reports: Path | None = None) -> CompiledStateGraph:
    """`model_for` gives the model of the agent with that name. `reports` is the folder to write in."""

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
        [*team, ui.tool("table", Table), ask_for_report_details, report_writer(reports)],
        name="supervisor",
        system_prompt=SUPERVISOR_PROMPT,
        middleware=[
            HumanInTheLoopMiddleware({"write_report": {"allowed_decisions": ["approve", "edit", "reject"]}}),
            ModelRetryMiddleware(retry_on=(ConnectionError,), initial_delay=0.5, on_failure="error"),
        ],
        checkpointer=InMemorySaver(),
    )
