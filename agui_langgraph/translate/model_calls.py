"""The model calls under way, each with the reply that it streams."""

from collections.abc import Callable, Collection
from typing import Any

from ag_ui.core import TokenUsage, token_usage_from_langchain_metadata
from langchain_core.messages import AIMessage

from agui_langgraph.served.visibility import NOTHING, visibility_of_run
from agui_langgraph.translate.calls import Calls
from agui_langgraph.translate.output import Output
from agui_langgraph.translate.replies import ReplyStream
from agui_langgraph.translate.scopes import Scope
from agui_langgraph.upstream import tags


class ModelCalls:
    def __init__(
        self, output: Output, calls: Calls, hide: Collection[str], is_structured: Callable[[str], bool]
    ) -> None:
        self.usage: list[TokenUsage] = []
        self._output = output
        self._calls = calls
        self._hide = hide
        self._is_structured = is_structured
        self._replies: dict[str, ReplyStream] = {}
        # Bound here, since it is looked up for every token.
        self.reply_of = self._replies.get

    def started(self, model: Scope) -> None:
        self._calls.release(model.node)
        is_private = self._is_structured(model.id) or model.hidden
        model.visibility = (
            NOTHING if is_private else visibility_of_run(model.tags, model.metadata, self._hide)
        )
        # A `nostream` reply is shown if its node returns it, perhaps redacted.
        if not model.quiet:
            self._replies[model.id] = ReplyStream(self._output, self._calls, model)

    def ended(self, model: Scope, message: Any, error: BaseException | None) -> None:
        if isinstance(error, Exception):
            self._output.model_errors.append(error)
        if not isinstance(message, AIMessage):
            self.silence(model)
            return
        provider, name = tags.provider_and_model(model.metadata)
        if usage := token_usage_from_langchain_metadata(
            message.usage_metadata, provider=provider, model=name
        ):
            self.usage.append(usage)
        if reply := self._replies.pop(model.id, None):
            reply.finish(message)

    def silence(self, model: Scope) -> None:
        """Close the call's message if it is still streaming, and show no more of it."""
        if reply := self._replies.pop(model.id, None):
            reply.close()
