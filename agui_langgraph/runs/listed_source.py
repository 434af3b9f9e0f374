"""Runs a graph, and keeps each caller's list of threads in step with the runs."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from ag_ui.core import RunAgentInput

from agui_langgraph.log.run_log import RunLog
from agui_langgraph.protocol.errors import thread_deleted
from agui_langgraph.protocol.events import Terminal
from agui_langgraph.protocol.forwarded import forwarded_props
from agui_langgraph.runs.base import BaseRun
from agui_langgraph.runs.run import prepare_run
from agui_langgraph.runs.source import GraphSource
from agui_langgraph.served.caller import Caller
from agui_langgraph.served.checkpointer import CheckpointerError
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.threads import bookmark
from agui_langgraph.threads.directory.directory import Directory
from agui_langgraph.threads.directory.labels import Label
from agui_langgraph.threads.directory.listing import status_at_rest
from agui_langgraph.threads.reading import first_message
from agui_langgraph.threads.thread import Thread


class ListedSource(GraphSource):
    def __init__(self, served: ServedGraph, directory: Directory) -> None:
        super().__init__(served)
        self._directory = directory
        # By thread key, the threads that are listed as running. A thread has one run at a time.
        self._running: dict[str, Label] = {}

    async def prepare(self, request: RunAgentInput, caller: Caller, log: RunLog) -> BaseRun:
        directory, thread_id = self._directory, request.thread_id
        if _is_throwaway(request) and not await directory.has_checkpoints(caller, thread_id):
            return await prepare_run(self._storing_nothing, request, caller, log)
        label = await directory.label(caller, thread_id) if directory.lists(caller) else None
        if not label and _continues_a_conversation(request) and await directory.is_deleted(caller, thread_id):
            raise thread_deleted()
        run = await prepare_run(self.served, request, caller, log)
        if run.runs_graph and directory.lists(caller):
            # The turn is accepted by now. If the checkpointer is down, the run itself will say so.
            with suppress(CheckpointerError):
                self._running[log.info.thread_key] = await self._list_as_running(caller, thread_id, label)
        return run

    async def after_run(self, request: RunAgentInput, caller: Caller, terminal: Terminal | None) -> None:
        if label := self._running.pop(caller.thread_key(request.thread_id), None):
            outcome = terminal["outcome"] if terminal and terminal["type"] == "RUN_FINISHED" else {}
            status = status_at_rest(outcome, has_failed=not outcome)
            await self._directory.touch(caller, request.thread_id, label, status)

    async def before_follow(self, caller: Caller, thread_id: str) -> None:
        if await self._directory.is_deleted(caller, thread_id):
            raise thread_deleted()

    async def _list_as_running(self, caller: Caller, thread_id: str, label: Label | None) -> Label:
        if label:
            return await self._directory.touch(caller, thread_id, label, "running")
        first = await first_message(Thread(self.served, caller, thread_id))
        return await self._directory.add(caller, thread_id, first, "running")

    @cached_property
    def _storing_nothing(self) -> ServedGraph:
        """The same graph with no checkpointer."""
        settings = replace(self.served.settings, checkpointer=None)
        return ServedGraph(self.served.graph.copy({"checkpointer": None}), settings)


def _is_throwaway(request: RunAgentInput) -> bool:
    """After each turn, CopilotKit copies the chat to a new thread for suggestions, and never returns to it.

    Listed, each copy would crowd the sidebar. Stored but not listed, it would outlive the chat's deletion.
    """
    match request.forwarded_props:
        case {"toolChoice": {"function": {"name": "copilotkitSuggest"}}}:
            return True
    return False


def _continues_a_conversation(request: RunAgentInput) -> bool:
    """Whether the request comes from a page that still shows a conversation.

    Only such a request could bring a deleted thread back. An app that keeps one thread id for each user may
    delete that thread and begin again under the same id.
    """
    said = [message.role for message in request.messages if message.role not in ("system", "developer")]
    return (
        said not in ([], ["user"])
        or bool(request.resume)
        or forwarded_props(request).get("intent") not in (None, "send")
        or (isinstance(request.state, dict) and bookmark.KEY in request.state)
    )
