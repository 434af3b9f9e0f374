"""Any LangGraph graph behind a streaming UI, in one call."""

from agui_langgraph.adapter import GraphAdapter, create_app
from agui_langgraph.errors import RequestError
from agui_langgraph.http.playground import Playground
from agui_langgraph.options import Caller, Limits
from agui_langgraph.runs.metrics import RunMetrics

__all__ = ["Caller", "GraphAdapter", "Limits", "Playground", "RequestError", "RunMetrics", "create_app"]
