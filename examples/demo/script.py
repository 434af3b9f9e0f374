"""The stand-in for a real model: each agent's next reply, worked out from its tools' results."""

import itertools
import json
import statistics

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from agui_langgraph.testing import Reply, ScriptedModel, call

NOTICE = "I am a scripted model and take the same steps whatever you ask, but the figures are real."


def scripted_model(agent: str, delay: float) -> ScriptedModel:
    script = {"supervisor": supervisor, "researcher": researcher, "analyst": analyst}[agent]
    return ScriptedModel(script, delay=delay, record=False)


def supervisor(messages: list[BaseMessage]) -> Reply:
    if reports := latest_results(messages):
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
