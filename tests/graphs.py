"""Small graphs that many tests share."""

from itertools import pairwise

from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph


def chain(*nodes, state=MessagesState, checkpointer=None, **compile_options):
    """The nodes one after another, each named as its function is."""
    builder = StateGraph(state)
    for node in nodes:
        builder.add_node(node)
    for source, target in pairwise([START, *(node.__name__ for node in nodes)]):
        builder.add_edge(source, target)
    return builder.compile(checkpointer=checkpointer, **compile_options)


def parallel(state=MessagesState, checkpointer=None, **nodes):
    builder = StateGraph(state)
    for name, node in nodes.items():
        builder.add_node(name, node)
        builder.add_edge(START, name)
    return builder.compile(checkpointer=checkpointer)


def speaker(model):
    async def speak(state):
        return {"messages": [await model.ainvoke(state["messages"])]}

    return speak


def chat(model, **options):
    return chain(speaker(model), **options)


def contents(messages):
    """What a model saw, as (type, text) pairs."""
    return [(message.type, message.text) for message in messages]


@tool
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b
