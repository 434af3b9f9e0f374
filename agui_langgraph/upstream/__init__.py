"""Every private or undocumented fact about LangChain and LangGraph that the library relies on."""
