"""An agent whose MCP server writes long files and reports its progress: `python -m examples.mcp_files`."""
