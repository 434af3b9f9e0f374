"""The run's callbacks, as one handler: LangChain spends time on every handler for every token."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.outputs import LLMResult
from langgraph.constants import START

from agui_langgraph.runs.gate import Gate
from agui_langgraph.runs.reply_marks import ReplyMarks
from agui_langgraph.upstream.model_stream import close_cancelled_stream
from agui_langgraph.upstream.tags import is_inside_node


class RunCallbacks(BaseCallbackHandler):
    run_inline = True
    raise_error = True
    ignore_llm = False

    def __init__(self, gate: Gate, marks: ReplyMarks) -> None:
        self._gate = gate
        self._marks = marks

    # LangChain looks a callback up for each event, and awaits it if it is async. An async one costs a sync
    # model a whole event loop, so these are async only while there is something to wait for.

    @property
    def on_llm_new_token(self) -> Callable[..., Any]:
        return self._gate.give_way if self._gate.must_give_way() else self._gate.pass_through

    on_custom_event = on_llm_new_token

    @property
    def on_chain_start(self) -> Callable[..., Any]:
        return self._gate.give_way if self._gate.must_give_way() else self._chain_started

    def _chain_started(self, *args: Any, metadata: Any = None, name: str | None = None, **_: Any) -> None:
        # Do not stop the graph before its first real node. By then it has stored its input, which may be
        # an edit or a change of state that would otherwise be lost.
        if self._gate.has_begun or (name != START and is_inside_node(metadata or {})):
            self._gate.pass_through()

    def on_chain_end(self, outputs: Any, **_: Any) -> None:
        self._marks.vouch_for_output(outputs)

    def on_chat_model_start(self, *args: Any, run_id: UUID, **kwargs: Any) -> None:
        # Raising here on the event loop would leave LangChain's other callbacks unawaited, so a model call
        # that starts after a stop is cancelled at its first token instead.
        if self._gate.is_stopped and self._gate.is_on_loop():
            self._gate.cancel_at_next_token()
        else:
            self._gate.pass_through()
        metadata, options = kwargs.get("metadata") or {}, kwargs.get("options") or {}
        self._marks.model_started(run_id, metadata, options, kwargs.get("tags") or [])

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        self._marks.model_ended(run_id, response)

    def on_llm_error(self, error: BaseException, **_: Any) -> None:
        close_cancelled_stream(error)

    def on_tool_start(self, *args: Any, **kwargs: Any) -> None:
        self._gate.pass_through()
        self._marks.refuse_if_forged(kwargs.get("tool_call_id"))
