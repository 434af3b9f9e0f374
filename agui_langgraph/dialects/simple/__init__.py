"""Flat events, for a front end that is one `switch`."""

from agui_langgraph.dialects.base import Dialect
from agui_langgraph.dialects.simple.request import read
from agui_langgraph.dialects.simple.writer import SimpleWriter

SIMPLE = Dialect(read=read, writer=SimpleWriter, replays=True, cancels_ignored_interrupts=True)
