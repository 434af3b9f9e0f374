"""Which of the replies on screen the root graph's model may read in later turns. The others are *inner*.

It reads what the root graph stored. If a run is cut short, it is also *owed* what the unfinished nodes were
about to store, such as half an answer. A reply stops being owed as soon as the graph moves past it: its node
ends without it, or goes on to another model call or tool.

With no checkpointer the client has the only transcript, and may drop the connection at any moment. So there
each change is sent at once, and the client always holds the marks that a stop would leave.
"""

from collections import defaultdict
from collections.abc import Iterable

from agui_langgraph.protocol.ids import reply_id
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.served.graph import ServedGraph
from agui_langgraph.translate.output import Output
from agui_langgraph.translate.scopes import Scope, Scopes

_WORK = ("chat_model", "llm", "tool", "retriever")


class InnerMarks:
    """Ids here are the ones that messages are shown under."""

    def __init__(self, served: ServedGraph, output: Output, scopes: Scopes) -> None:
        # What the root held as the run began, and what it has stored since.
        self.held_before: set[str] = set()
        self.stored: set[str] = set()
        # What any node has returned as part of its chat.
        self.returned: set[str] = set()
        self._output = output
        self._scopes = scopes
        self._is_live = bool(served.messages_key) and not served.checkpointer
        self._is_entrypoint = not served.state_schema
        self._returned_by: dict[Scope, set[str]] = {}
        # What the graph has moved past, and what was marked as inner and then proved not to be.
        self._left_behind: set[str] = set()
        self._reclaimed: set[str] = set()
        # By node, its finished replies that call no tool, while it has done nothing since.
        self._latest: dict[Scope | None, list[str]] = defaultdict(list)

    def count_as_stored(self, key: str) -> None:
        self.stored.add(key)
        self._reclaim(key)

    def node_returned(self, node: Scope, keys: set[str]) -> None:
        self.returned |= keys
        self._returned_by[node] = keys
        if not node.subagent:
            # The root's next report would not show this for a cached reply, whose id it holds already.
            for key in keys & node.made.keys():
                self.count_as_stored(key)
        elif not node.is_inner:
            # A nested graph has stored a draft after all, and may hand it on to the root.
            for key in keys & self._left_behind:
                self._reclaim(key)

    def scope_started(self, scope: Scope) -> None:
        # A conditional edge runs as part of its node, but only after the node has its result.
        if self._latest and scope.kind in _WORK and not scope.in_edge:
            for outer in scope.lineage():
                self._leave_behind(self._latest.pop(outer, ()))

    def model_ended(self, model: Scope) -> None:
        keys = [key for key in model.made if "toolCalls" not in (self._output.view.message(key) or ())]
        # If another call of the node is still speaking, that one is the likelier answer.
        neighbours = model.node.made.values() if model.node else ()
        if any(other.kind == "chat_model" and not other.ended for other in neighbours):
            self._leave_behind(keys)
        else:
            self._latest[model.node] += keys

    def node_ended(self, node: Scope) -> None:
        self._latest.pop(node, None)
        returned = self._returned_by.pop(node, ())
        # An entrypoint's result is not known until the root reports it.
        if not node.did_not_finish and (node.subagent or not self._is_entrypoint):
            self._leave_behind([key for key in node.made if key not in returned])

    def owed(self) -> set[str]:
        """The ids of what root nodes that did not finish were about to store, as far as can be told."""
        return {
            key
            for node in self._scopes.cut_short
            for key, maker in node.made.items()
            if not maker.is_inner and reply_id(key) not in self._left_behind
        }

    def amendments(self, earlier: Iterable[str]) -> dict[str, Json]:
        """By id, the messages whose mark is wrong, put right. `earlier` are a paused turn's unstored ones."""
        amended, owed = {}, self.owed()
        for key in {*(self._scopes.root.made.keys() - self.stored), *self._reclaimed, *earlier}:
            is_inner = key not in self.stored and key not in self.held_before and key not in owed
            if message := self._marked_otherwise(key, is_inner=is_inner):
                metadata = {
                    name: value for name, value in message.get("metadata", {}).items() if name != "inner"
                }
                amended[key] = message | {"metadata": metadata | ({"inner": True} if is_inner else {})}
        return amended

    def _leave_behind(self, keys: Iterable[str]) -> None:
        for key in keys:
            if key not in self.stored:
                self._left_behind.add(key)
                self._send(key, is_inner=True)

    def _reclaim(self, key: str) -> None:
        self._left_behind.discard(key)
        if self._marked_otherwise(key, is_inner=False):
            self._reclaimed.add(key)
            self._send(key, is_inner=False)

    def _send(self, key: str, *, is_inner: bool) -> None:
        message = self._marked_otherwise(key, is_inner=is_inner) if self._is_live else None
        if message and not self._output.view.open.has("TEXT_MESSAGE_START", key):
            self._output.annotate(message, {"inner": is_inner})

    def _marked_otherwise(self, key: str, *, is_inner: bool) -> Json | None:
        """The assistant message with this id, if its mark is not this."""
        message = self._output.view.message(key)
        if message and message["role"] == "assistant":
            return message if message.get("metadata", {}).get("inner", False) != is_inner else None
        return None
