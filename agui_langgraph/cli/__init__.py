"""The `agui-langgraph` command."""

from agui_langgraph.cli.commands import main

__all__ = ["main"]
