"""Runs a graph, and keeps each caller's list of threads in step with the runs."""

from contextlib import suppress

from ag_ui.core import RunAgentInput

from agui_langgraph.log.run_log import RunLog
from agui_langgraph.protocol.forwarded import forwarded_props
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.runs.base import BaseRun
from agui_langgraph.runs.run import prepare_run
from agui_langgraph.runs.source import GraphSource, ThreadHooks
from agui_langgraph.served.caller import Caller
from agui_langgraph.served.checkpointer import CheckpointerError
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.threads import bookmark
from agui_langgraph.threads.directory.directory import Directory, deleted
from agui_langgraph.threads.directory.labels import Label
from agui_langgraph.threads.directory.listing import Status
from agui_langgraph.threads.reading import first_message
from agui_langgraph.threads.thread import Thread


class ListedSource(GraphSource, ThreadHooks):
    def __init__(self, served: ServedGraph, directory: Directory) -> None:
        super().__init__(served)
        self._directory = directory
        # By thread key, the threads that are listed as running. A thread has one run at a time.
        self._running: dict[str, Label] = {}
        self._throwaway: set[str] = set()

    async def prepare(self, request: RunAgentInput, caller: Caller, log: RunLog) -> BaseRun:
        directory, thread_id = self._directory, request.thread_id
        label = await directory.label(caller, thread_id) if directory.lists(caller) else None
        if not label and _continues_a_conversation(request) and await directory.is_deleted(caller, thread_id):
            raise deleted()
        is_throwaway = _asks_for_suggestions(request) and not await directory.has_checkpoints(
            caller, thread_id
        )
        run = await prepare_run(self.served, request, caller, log)
        if is_throwaway:
            self._throwaway.add(log.info.thread_key)
            return run
        if not run.runs_graph:
            return run
        # The turn is accepted by now. If the checkpointer is down, the run itself will say so.
        with suppress(CheckpointerError):
            if label:
                self._running[log.info.thread_key] = await directory.touch(
                    caller, thread_id, label, "running"
                )
            elif directory.lists(caller):
                first = await first_message(Thread(self.served, caller, thread_id))
                self._running[log.info.thread_key] = await directory.add(caller, thread_id, first, "running")
        return run

    async def after_run(self, request: RunAgentInput, caller: Caller, terminal: Json | None) -> None:
        key = caller.thread_key(request.thread_id)
        if key in self._throwaway and self.served.checkpointer:
            self._throwaway.remove(key)
            await self.served.checkpointer.adelete_thread(key)
            Thread(self.served, caller, request.thread_id).forget()
        elif label := self._running.pop(key, None):
            status = status_after(terminal.get("outcome") if terminal else None)
            await self._directory.touch(caller, request.thread_id, label, status)

    async def before_follow(self, caller: Caller, thread_id: str) -> None:
        if await self._directory.is_deleted(caller, thread_id):
            raise deleted()


def status_after(outcome: Json | None) -> Status:
    """A run that ended in an error has no outcome."""
    if outcome is None or outcome["type"] == "error":
        return "failed"
    return "waiting" if outcome["type"] == "interrupt" or outcome.get("pendingToolCallIds") else "idle"


def _asks_for_suggestions(request: RunAgentInput) -> bool:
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
