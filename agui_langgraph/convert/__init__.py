"""One message at a time, between LangChain and AG-UI."""
