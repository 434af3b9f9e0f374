"""The smallest server: `uvicorn examples.minimal:app`."""

from langgraph.graph import START, MessagesState, StateGraph

from agui_langgraph import create_app
from agui_langgraph.testing import ScriptedModel

# Any LangChain chat model goes here. This one needs no key.
model = ScriptedModel(lambda messages: f"You said: {messages[-1].text}", delay=0.05, record=False)


async def chat(state: MessagesState) -> MessagesState:
    return {"messages": [await model.ainvoke(state["messages"])]}


graph = StateGraph(MessagesState).add_node(chat).add_edge(START, "chat").compile(name="echo")
app = create_app(graph)
