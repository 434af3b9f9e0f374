"""Test a graph without a provider: a chat model that follows a script, and a collector of one run."""

from agui_langgraph.testing.collector import Collected, collect
from agui_langgraph.testing.model import Reply, ScriptedModel, call

__all__ = ["Collected", "Reply", "ScriptedModel", "call", "collect"]
