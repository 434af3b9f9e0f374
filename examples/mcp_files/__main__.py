"""Serve an agent that writes files into FOLDER through an MCP server."""

import argparse
import asyncio
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from langchain.chat_models import init_chat_model
from langchain_core.messages import BaseMessage, ToolMessage

from agui_langgraph import Playground, create_app
from agui_langgraph.cli.server import serve
from agui_langgraph.testing import Reply, ScriptedModel, call

from .agent import file_agent


def script(messages: list[BaseMessage]) -> Reply:
    if isinstance(messages[-1], ToolMessage):
        return messages[-1].text
    content = "".join(f"{number} squared is {number**2}\n" for number in range(2500))
    arguments = {"name": "squares.txt", "request_id": uuid4().hex, "content": content}
    return call("write_file", arguments, text="I am a scripted model, and always write a table of squares.")


async def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m examples.mcp_files", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--model", metavar="PROVIDER:NAME", help="a real model (default: a scripted one)")
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--pause", type=float, default=0.2, help="seconds to wait after each chunk")
    options = parser.parse_args()

    model = init_chat_model(options.model) if options.model else ScriptedModel(script, record=False)
    async with file_agent(model, options.folder, options.pause) as agent:
        app = create_app(agent, playground=Playground(suggestions=["Write a table of squares to a file"]))
        await serve(app, "127.0.0.1", options.port)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        asyncio.run(main())
