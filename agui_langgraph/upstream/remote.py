"""Makes a `RemoteGraph` work as a node under `astream_events`.

Under `astream_events`, LangGraph streams each node instead of invoking it. A `RemoteGraph` then yields
updates keyed by its own node names, which its parent cannot use, so its result is silently lost. It also
passes its parent's thread id to a server that accepts only UUIDs, and never passes on an interrupt's answer.
"""

from typing import Any
from uuid import NAMESPACE_URL, uuid4, uuid5

from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langgraph.errors import GraphInterrupt
from langgraph.pregel import Pregel
from langgraph.pregel.protocol import PregelProtocol
from langgraph.types import Command, Interrupt

from agui_langgraph.upstream.inspection import Graph

# Where a resumed node's config has the answers, by interrupt id.
RESUME_MAP = "__pregel_resume_map"


def is_remote(graph: object) -> bool:
    return isinstance(graph, PregelProtocol) and not isinstance(graph, Pregel)


def with_working_remotes(graph: Graph) -> Graph:
    """The graph itself, or a copy in which each remote node is invoked. Subgraphs are searched too."""
    replaced = {}
    for name, node in graph.nodes.items():
        if is_remote(node.bound):
            replaced[name] = node.copy({"bound": _invoking(node.bound, name), "subgraphs": []})
        elif isinstance(node.bound, Pregel) and (inner := with_working_remotes(node.bound)) is not node.bound:
            replaced[name] = node.copy({"bound": inner, "subgraphs": [inner]})
    return graph.copy({"nodes": graph.nodes | replaced}) if replaced else graph


def _invoking(remote: Any, name: str) -> Runnable[Any, Any]:
    async def invoke(state: Any, config: RunnableConfig) -> Any:
        own = config["configurable"]
        # Each task gets a remote thread of its own, as a local subgraph gets a namespace. One thread for
        # the whole conversation would bring back the turns that an edit has left behind.
        task = f"{own.get('thread_id') or uuid4()}/{own['checkpoint_ns']}"
        config = {**config, "configurable": {**own, "thread_id": str(uuid5(NAMESPACE_URL, task))}}
        if own.get(RESUME_MAP) and (pending := await _pending_interrupts(remote, config)):
            answers = {each.id: own[RESUME_MAP][each.id] for each in pending if each.id in own[RESUME_MAP]}
            if not answers:
                raise GraphInterrupt(pending)
            state = Command(resume=answers)
        return await remote.ainvoke(state, config, on_disconnect="cancel")

    return RunnableLambda(invoke, name=name)


async def _pending_interrupts(remote: Any, config: RunnableConfig) -> list[Interrupt[Any]]:
    threads = await remote.client.threads.search(ids=[config["configurable"]["thread_id"]])
    by_task = threads[0].get("interrupts") or {} if threads else {}
    return [Interrupt(each["value"], id=each["id"]) for raised in by_task.values() for each in raised]
