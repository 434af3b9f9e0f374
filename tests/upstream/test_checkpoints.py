"""The facts about LangGraph's checkpoints that upstream/checkpoints.py and threads/ rely on."""

import operator
from typing import Annotated, TypedDict

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt

from agui_langgraph.upstream import checkpoints

THREAD = {"configurable": {"thread_id": "t"}}


class Log(TypedDict, total=False):
    log: Annotated[list, operator.add]
    note: str


def graph_of(saver, **nodes):
    builder = StateGraph(Log)
    for name, node in nodes.items():
        builder.add_node(name, node).add_edge(START, name)
    return builder.compile(checkpointer=saver)


async def test_an_older_pause_is_resumed_without_running_its_finished_tasks_again():
    ran, saver = [], InMemorySaver()
    graph = graph_of(
        saver, work=lambda _: ran.append(1) or {"log": ["work"]}, ask=lambda _: {"log": [interrupt("?")]}
    )
    await graph.ainvoke({"log": []}, THREAD)
    paused = await graph.aget_state(THREAD)
    await graph.ainvoke({"log": ["afresh"]}, checkpoints.starting_at(THREAD, saver, None))
    assert (await graph.aget_state(THREAD)).values == {"log": ["afresh", "work"]}
    config = checkpoints.starting_at(THREAD, saver, await saver.aget_tuple(paused.config))
    done = await graph.ainvoke(Command(resume={paused.interrupts[0].id: "yes"}), config)
    assert (sorted(done["log"]), len(ran)) == (["work", "yes"], 2)


async def test_a_runs_metadata_is_in_its_checkpoints_and_not_in_the_next_runs():
    graph = graph_of(InMemorySaver(), work=lambda _: {"log": ["work"]})
    await graph.ainvoke({"log": []}, {**THREAD, "metadata": {"ours": "1"}})
    await graph.ainvoke({"log": []}, THREAD)
    marks = [state.metadata.get("ours") async for state in graph.aget_state_history(THREAD)]
    assert marks == [None] * 3 + ["1"] * 3


@pytest.mark.parametrize(("chosen", "count"), [({}, 3), ({"__pregel_durability": "exit"}, 1)])
async def test_each_step_is_stored_first_unless_the_graph_chose_otherwise(chosen, count):
    saver, stored = InMemorySaver(), []

    async def work(state):
        stored.append(len(list(saver.list(THREAD))))

    graph = graph_of(saver, inner=graph_of(False, work=work)).with_config(configurable=chosen)
    await graph.ainvoke(
        {"log": []}, checkpoints.storing_each_step(graph, checkpoints.starting_at(THREAD, saver, None))
    )
    assert (stored, len(list(saver.list(THREAD)))) == ([count - 1], count)


async def test_a_hook_comes_before_every_write_of_the_graph_and_its_subgraphs():
    order = []

    class Noting(InMemorySaver):
        async def aput_writes(self, config, writes, task_id, task_path=""):
            order.append(("nested" if config["configurable"]["checkpoint_ns"] else "root", bool(task_path)))
            await super().aput_writes(config, writes, task_id, task_path)

    async def hook():
        order.append("hook")

    graph = graph_of(saver := Noting(), inner=graph_of(None, work=lambda state: {"log": ["x"]}))
    checkpoints.call_before_writes(config := checkpoints.starting_at(THREAD, saver, None), hook)
    await graph.ainvoke({"log": []}, config)
    writes = [(order[n - 1], *each) for n, each in enumerate(order) if each != "hook"]
    assert set(writes) == {("hook", "root", True), ("hook", "nested", True)}


@pytest.mark.parametrize(("has_finished", "runs"), [(None, 1), (lambda _: True, 1), (lambda _: False, 2)])
async def test_a_task_whose_edge_failed_counts_as_finished_unless_we_prevent_it(has_finished, runs):
    ran, saver = [], InMemorySaver()
    builder = StateGraph(Log).add_node("work", lambda _: ran.append(1) or {"log": ["work"]})
    builder.add_edge(START, "work").add_conditional_edges("work", lambda _: [][0] if len(ran) == 1 else END)
    graph, config = builder.compile(saver), checkpoints.starting_at(THREAD, saver, None)
    if has_finished:
        checkpoints.keep_failed_tasks_unfinished(config, has_finished)
    with pytest.raises(IndexError):
        await graph.ainvoke({"log": []}, config)
    assert (await graph.ainvoke(None, THREAD), len(ran)) == ({"log": ["work"]}, runs)


async def test_a_paused_graph_is_amended_twice_and_keeps_its_answers():
    saver = InMemorySaver()
    graph = graph_of(saver, ask=lambda state: {"log": [interrupt("1"), interrupt("2"), state["note"]]})
    await graph.ainvoke({"note": "first"}, THREAD)
    for answer in "ab":
        await checkpoints.amend(saver, await graph.aget_state(THREAD), {"note": f"with {answer}"})
        done = await graph.ainvoke(Command(resume=answer), THREAD)
    assert done["log"] == ["a", "b", "with b"]


class IgnoresBefore(InMemorySaver):
    """As the Redis saver does."""

    def list(self, config, *, before=None, **query):
        return super().list(config, **query)


@pytest.mark.parametrize("saver", [InMemorySaver(), IgnoresBefore()])
async def test_bisecting_by_time_comes_near_the_first_checkpoint_that_fits(saver):
    graph = graph_of(saver, work=lambda _: {"log": ["work"]})
    for _ in range(60):
        await graph.ainvoke({"log": []}, THREAD)
    ids = sorted(saver.storage["t"][""])

    async def holds(saved):
        return saved.checkpoint["id"] >= ids[5]

    assert ids[5] <= await checkpoints.near_first(saver, "t", ids[-1], holds) < ids[90]


@pytest.mark.parametrize("kind", [InMemorySaver, IgnoresBefore])
@pytest.mark.parametrize("count", [2, 7])
async def test_every_thread_is_found_by_a_saver_that_cannot_page(kind, count, monkeypatch):
    monkeypatch.setattr(checkpoints, "_LISTED_AT_ONCE", 2)
    graph = graph_of(saver := kind(), work=lambda state: None)
    for number in range(count):
        await graph.ainvoke({"log": []}, {"configurable": {"thread_id": str(number)}})
    assert await checkpoints.thread_keys(saver) == set(map(str, range(count)))
