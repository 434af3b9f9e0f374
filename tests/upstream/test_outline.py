"""What the playground's drawing relies on in LangGraph."""

import pytest
from langchain_core.runnables import RunnableLambda
from langgraph.func import entrypoint
from langgraph.graph import END, START, MessagesState, StateGraph

from agui_langgraph.upstream.outline import outline


def idle(state):
    return {}


def reviewed():
    inner = StateGraph(MessagesState).add_sequence([("look", idle), ("note", idle)]).add_edge(START, "look")
    builder = StateGraph(MessagesState)
    builder.add_node("write", idle)
    builder.add_node("grade", RunnableLambda(idle).with_config(tags=["internal"]))
    builder.add_node("research", inner.compile(name="librarian"))
    builder.add_edge(START, "write").add_edge("write", "grade").add_edge("research", "write")
    builder.add_conditional_edges("grade", idle, {"thin": "research", "good": END})
    return builder.compile()


def edges(drawn):
    return {
        (edge["source"], edge["target"], edge["conditional"], edge.get("label")) for edge in drawn["edges"]
    }


def test_nodes_edges_and_subgraphs_are_found():
    drawn = outline(reviewed(), ())
    assert edges(drawn) == {
        (START, "write", False, None),
        ("write", "grade", False, None),
        ("grade", "research", True, "thin"),
        ("grade", END, True, "good"),
        ("research", "write", False, None),
    }
    [inner] = [node["subgraph"] for node in drawn["nodes"] if "subgraph" in node]
    assert [node["id"] for node in inner["nodes"]] == [START, "look", "note", END]


@pytest.mark.parametrize("label", ["grade", "internal"])
def test_edges_pass_over_a_node_hidden_by_name_or_tag(label):
    drawn = outline(reviewed(), [label])
    assert "grade" not in str(drawn)
    assert {("write", "research", True, None), ("write", END, True, None)} < edges(drawn)


@pytest.mark.parametrize(
    ("label", "gone"), [("librarian", "research"), ("research", "look"), ("note", "note")]
)
def test_hiding_reaches_subgraphs(label, gone):
    assert gone in str(outline(reviewed(), ()))
    assert gone not in str(outline(reviewed(), [label]))


def test_an_entrypoint_is_one_node():
    @entrypoint()
    def answer(messages: list):
        return messages

    assert edges(outline(answer, ())) == {(START, "answer", False, None), ("answer", END, True, None)}
