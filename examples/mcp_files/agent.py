"""The agent, connected to the MCP server through LangChain's adapter."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastmcp.client.transports import StdioTransport
from langchain.agents import create_agent
from langchain.mcp import MCPAdapter
from langchain_core.language_models import BaseChatModel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.state import CompiledStateGraph

from agui_langgraph.ui.mcp import ProgressClient

ROOT = Path(__file__).parents[2]


@asynccontextmanager
async def file_agent(model: BaseChatModel, folder: Path, pause: float) -> AsyncIterator[CompiledStateGraph]:
    """The server runs for as long as the block does."""
    arguments = ["-m", "examples.mcp_files.server", str(Path.cwd() / folder), str(pause)]
    transport = StdioTransport(sys.executable, arguments, cwd=str(ROOT), keep_alive=False)
    async with MCPAdapter(ProgressClient(transport, timeout=300)) as adapter:
        yield create_agent(model, await adapter.list_tools(), name="writer", checkpointer=InMemorySaver())
