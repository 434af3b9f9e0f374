"""The stand-in for a real model: each agent's next reply, worked out from its tools' results."""

import itertools
import json
import os
import platform
import statistics
import time
from importlib.metadata import version

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from agui_langgraph import ui
from agui_langgraph.testing import Reply, ScriptedModel, call

NOTICE = "I am a scripted model and know only a few routines, but the figures are real."
SUGGESTIONS = [
    "How is this machine doing?",
    "Draw a table of the installed libraries",
    "Save a report",
    "Lose the connection and retry",
]
LIBRARIES = ("agui-langgraph", "ag-ui-protocol", "langgraph", "langchain", "pydantic", "starlette", "uvicorn")

# The questions whose first answer has been cut short, until the second is given.
cut_short: set[str | None] = set()


def scripted_model(agent: str, delay: float) -> ScriptedModel:
    script = {"supervisor": supervisor, "researcher": researcher, "analyst": analyst}[agent]
    return ScriptedModel(script, delay=delay, record=False)


def supervisor(messages: list[BaseMessage]) -> Reply:
    question = next(message for message in reversed(messages) if isinstance(message, HumanMessage))
    asked, results = question.text.lower(), latest_results(messages)
    if question.additional_kwargs.get("lc_source") == "agui_action":
        return save_report(results)
    if "report" in asked:
        return "Fill in the form, and I will write it." if results else call("ask_for_report_details")
    if "table" in asked:
        return draw_table(results)
    if "retry" in asked:
        return fail_once(question)
    return check_machine(results)


def save_report(results: list[str]) -> Reply:
    if results:
        return results[0]
    answer = ui.action()
    form = answer.value if answer and isinstance(answer.value, dict) else {}
    lines = [
        f"# {platform.system()} machine, {time.strftime('%Y-%m-%d %H:%M')}",
        f"Load average {os.getloadavg()[0]:.2f} on {os.cpu_count()} cores.",
        str(form.get("note") or ""),
    ]
    arguments = {"name": str(form.get("name") or "report.md"), "content": "\n\n".join(lines).strip() + "\n"}
    return call("write_report", arguments, text="I need your approval to write the file.")


def draw_table(results: list[str]) -> Reply:
    if results:
        return "Each row appeared as I wrote the call's arguments."
    rows = [[name, version(name)] for name in LIBRARIES]
    return call("ui_draw_table", {"title": "Libraries", "columns": ["Name", "Version"], "rows": rows})


def fail_once(question: HumanMessage) -> Reply:
    if question.id in cut_short:
        cut_short.remove(question.id)
        return "This is the second attempt. The first lost its connection, and was taken back."
    cut_short.add(question.id)
    return [
        AIMessage("This first attempt is going well, and I expect to finish it without any"),
        ConnectionError(),
    ]


def check_machine(reports: list[str]) -> Reply:
    if reports:
        return "\n".join(["Here is how this machine is doing:\n", *(f"- {report}" for report in reports)])
    return AIMessage(
        [
            {"type": "reasoning", "reasoning": "Load and disk use are independent, so both can start now."},
            {"type": "text", "text": f"{NOTICE} I will put two agents to work."},
        ],
        tool_calls=[
            *call("ask_researcher", {"task": "Find out how busy the processors are."}).tool_calls,
            *call("ask_analyst", {"task": "Work out how much disk space is left."}).tool_calls,
        ],
    )


def researcher(messages: list[BaseMessage]) -> Reply:
    results = latest_results(messages)
    if not results:
        return call("sample_load", {"samples": 5}, text="I will watch the load average for a second.")
    reading = json.loads(results[0])
    load, cores = statistics.mean(reading["load"]), reading["cores"]
    verdict = "work is queueing" if load > cores else "there is room to spare"
    return f"The load average is **{load:.2f}** on {cores} cores, so {verdict}."


def analyst(messages: list[BaseMessage]) -> Reply:
    results = latest_results(messages)
    if not results:
        return call("disk_usage", {"place": "home"}, text="I will measure the disk with the home folder.")
    disk = json.loads(results[0])
    return f"The {disk['place']} disk has **{disk['free_gb']} GB** free, with {disk['used_gb']} GB in use."


def latest_results(messages: list[BaseMessage]) -> list[str]:
    """The tool results that the model has not yet answered."""
    trailing = itertools.takewhile(lambda message: isinstance(message, ToolMessage), reversed(messages))
    return [message.text for message in trailing][::-1]
