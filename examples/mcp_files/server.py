"""The MCP server, on stdio: `python -m examples.mcp_files.server FOLDER [PAUSE]`."""

import argparse
from pathlib import Path

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from .writer import Refused, Writer


def build_server(writer: Writer) -> MCPServer:
    server = MCPServer("files", log_level="WARNING")

    @server.tool()
    async def write_file(name: str, content: str, request_id: str, context: Context) -> str:
        """Write a text file. Make up a new request_id for each write, and repeat it only to try again."""

        async def report(written: int, total: int) -> None:
            await context.report_progress(written, total, f"Writing {name}")

        try:
            return await writer.write(name, content, request_id, report)
        except Refused as refusal:
            raise ToolError(str(refusal)) from None

    return server


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write files into one folder, over MCP.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("pause", type=float, nargs="?", default=0, help="seconds to wait after each chunk")
    options = parser.parse_args()
    build_server(Writer(options.folder, options.pause)).run()
