"""AG-UI itself."""

from agui_langgraph.dialects.agui.request import read
from agui_langgraph.dialects.agui.writer import AgUiWriter
from agui_langgraph.dialects.base import Dialect

AGUI = Dialect(read=read, writer=AgUiWriter)
