"""Adds to a running turn in storage as its tasks finish, so that a killed process loses only the last step.

LangGraph never runs a task again once it has stored that task's result. So what the task showed has to be
in the record first, and each of the graph's writes waits for ours.
"""

import asyncio

from agui_langgraph.protocol.errors import logger
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.threads.commit import progress
from agui_langgraph.threads.plan import Plan
from agui_langgraph.threads.turn import Turn, timestamp
from agui_langgraph.translate.translator import Translator


class StepSaver:
    def __init__(self, plan: Plan, translator: Translator) -> None:
        self._plan = plan
        self._translator = translator
        # The turn so far, and as it was when it last went to the checkpointer.
        self._turn = self._sent = plan.turn
        self._writing = asyncio.Lock()
        self._is_finished = False

    async def before_graph_writes(self) -> None:
        plan, translator = self._plan, self._translator
        # A graph that would not stop may still be writing after its run has ended.
        if self._is_finished or not translator.has_begun:
            return
        streaming = {event["messageId"] for event in translator.view.begun() if "messageId" in event}
        stamp = {**plan.turn.run, "createdAt": timestamp()}
        self._turn = progress(plan, self._turn, translator.result(), stamp, streaming)
        async with self._writing:
            if self._is_behind():
                await self._save()

    async def finish(self) -> Turn:
        """The turn so far, once no write of it is under way."""
        self._is_finished = True
        async with self._writing:
            return self._turn

    def _is_behind(self) -> bool:
        """Whether a crash would lose something. The root's own replies can be had from its checkpoints."""
        turn, sent = self._turn, self._sent
        known = set(map(id, sent.messages))
        new = [message for message in turn.messages if id(message) not in known]
        # For instance, a reply that was stored as working text may have proved to be an answer.
        is_outdated = any(value and value != turn.held_over[name] for name, value in sent.held_over.items())
        has_changed = turn.hidden != sent.hidden or turn.revised != sent.revised
        return is_outdated or has_changed or not all(map(self._is_plain, new))

    def _is_plain(self, message: Json) -> bool:
        is_roots = message["metadata"].get("agentId") == self._plan.thread.served.name
        return is_roots and message["role"] != "activity" and "subagentRunId" not in message

    async def _save(self) -> None:
        self._sent = self._turn
        try:
            await self._plan.thread.save([self._turn])
        except Exception as problem:
            # The graph's write goes ahead, since it may hold a tool's result. Our next one includes this.
            logger.warning("A step of run %r could not be stored: %r", self._plan.request.run_id, problem)
