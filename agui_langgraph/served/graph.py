"""What the adapter needs to know of a graph, worked out once, when it is wrapped."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, get_origin

from langchain_core.messages import AIMessage, BaseMessage
from typing_extensions import is_typeddict

from agui_langgraph.protocol.jsonable import Json, jsonable
from agui_langgraph.served import checks
from agui_langgraph.served.caller import Caller
from agui_langgraph.served.checkpointer import bounded
from agui_langgraph.served.context import Contexts
from agui_langgraph.served.fields import fields_of
from agui_langgraph.served.form import Form, only_text_key
from agui_langgraph.served.settings import Settings
from agui_langgraph.upstream import copilotkit, inspection
from agui_langgraph.upstream.inspection import Graph as Graph
from agui_langgraph.upstream.remote import with_working_remotes

# Names of variables and modules that say nothing about a graph.
_GENERIC_NAMES = {
    "__main__",
    "__mp_main__",
    "agent",
    "app",
    "builder",
    "compiled",
    "graph",
    "graphs",
    "main",
    "src",
    "workflow",
}


class ServedGraph:
    """A compiled graph with the settings it is served under."""

    def __init__(self, graph: object, settings: Settings) -> None:
        original = checks.compiled_graph(graph)
        self.name = graph_name(original)
        self.graph = with_working_remotes(checks.with_checkpointer(original, settings.checkpointer))
        self.settings = settings
        self.checkpointer = checks.async_checkpointer(self.graph)
        if self.checkpointer:
            self.checkpointer = bounded(self.checkpointer, settings.limits.checkpointer_time)
            self.graph = self.graph.copy({"checkpointer": self.checkpointer})
        self.recursion_limit = inspection.recursion_limit(self.graph)
        self.contexts = Contexts(self.graph, settings.context, settings.client_context)

        # An @entrypoint has no state, so no schemas. It takes any keys, or a list of messages.
        self._schemas = schemas = inspection.schemas_of(self.graph)
        self._input_schema = schemas.input if schemas else inspection.entrypoint_input(self.graph)
        self.state_schema = schemas.state if schemas else None
        self.input_keys = frozenset(schemas.input_keys) if schemas else None
        self.takes_list = not schemas and _takes_list(self._input_schema)
        if self.input_keys and inspection.BARE_STATE_KEY in self.input_keys:
            raise TypeError("The graph's state is a bare value. Give it named keys, as MessagesState does.")

        # A graph has either a chat or a form.
        self.messages_key = self._find_messages_key()
        self.form = None if self.messages_key else self._make_form()
        self.stores_messages = bool(schemas and self.messages_key)
        self.output_keys = self._find_output_keys()

        self.shared = tuple(settings.shared_state)
        self.visible = tuple(dict.fromkeys([*settings.shared_state, *settings.readonly_state]))
        self._check_visible_keys()

    def accepts(self, key: str) -> bool:
        return self.input_keys is None or key in self.input_keys

    @property
    def appends_messages(self) -> bool:
        """Whether a write to the chat adds to it, as opposed to replacing it."""
        return bool(self.messages_key and self.has_reducer(self.messages_key))

    def has_reducer(self, key: str) -> bool:
        return inspection.has_reducer(self.graph, key)

    def caller_for(self, caller: Caller, forwarded_props: Json) -> Caller:
        """The caller with the `context` and `config` of this run. Raises `RequestError`."""
        return self.contexts.complete(caller, forwarded_props)

    def reply(self, values: Any) -> Any:
        """The graph's output as its answer: text, other JSON to show as data, or None if it has none."""
        if self.output_keys and isinstance(values, dict):
            found = {key: _shown(values[key]) for key in self.output_keys if values.get(key) is not None}
            return found.get(self.output_keys[0]) if len(self.output_keys) == 1 else found or None
        return _shown(values) if self.form and not self._schemas else None

    def _find_messages_key(self) -> str | None:
        named, keys = self.settings.messages_key, self.input_keys
        if named and self.settings.input_key:
            raise ValueError(
                "Give messages_key for a graph with a chat, or input_key for one without. Not both."
            )
        if keys is None and is_typeddict(self._input_schema):
            keys = frozenset(fields_of(self._input_schema))
        if named:
            checks.known_keys("messages_key", [named], keys, "input")
            return named
        if self.settings.input_key:
            return None
        if keys is None or "messages" in keys:
            return "messages"
        chats = [key for key in keys if inspection.adds_messages(self.graph, key)]
        return chats[0] if len(chats) == 1 else None

    def _make_form(self) -> Form:
        settings, schemas = self.settings, self._schemas
        fields = fields_of(self._input_schema)
        fields = {
            key: field
            for key, field in fields.items()
            if self.accepts(key) and key not in copilotkit.STATE_KEYS
        }
        # The browser has its own way to a shared key, and none to a read-only one.
        free = {
            k: f for k, f in fields.items() if k not in (*settings.shared_state, *settings.readonly_state)
        }
        text_key = settings.input_key or only_text_key(fields)
        if settings.input_key:
            checks.known_keys("input_key", [settings.input_key], fields, "input")
        elif text_key not in free:
            text_key = None
        # Without an input schema the graph takes its whole state, which is not for the browser to write.
        offered = {} if schemas and schemas.input is schemas.state else free
        offered = offered | ({text_key: fields[text_key]} if text_key else {})
        # LangGraph does not hold a TypedDict to its required keys, and many graphs count on that.
        required = (
            [] if is_typeddict(self._input_schema) else [k for k, f in offered.items() if f.is_required]
        )
        return Form(offered, text_key, required)

    def _find_output_keys(self) -> tuple[str, ...]:
        schemas = self._schemas
        if named := self.settings.output_key:
            checks.known_keys("output_key", [named], schemas.state_keys if schemas else None)
            return (named,)
        # A state with nothing but the typed text has no secret to keep, and no other place for an answer.
        if schemas and self.form and schemas.state_keys == {self.form.text_key}:
            return schemas.output_keys
        if not schemas or schemas.output is schemas.state or self.messages_key in schemas.output_keys:
            return ()
        # Beside a chat, several keys are more likely for a calling program than for the user.
        return schemas.output_keys if self.form or len(schemas.output_keys) == 1 else ()

    def _check_visible_keys(self) -> None:
        for option in ("shared_state", "readonly_state"):
            keys = getattr(self.settings, option)
            if self.messages_key in keys:
                raise ValueError(
                    f'Take "{self.messages_key}" out of {option}: messages are sent as the transcript.'
                )
            checks.known_keys(option, keys, self._schemas.state_keys if self._schemas else None)
        for key in self.shared:
            if key in self.settings.readonly_state:
                raise ValueError(f"{key!r} is in both shared_state and readonly_state. Keep it in one.")
            if self.takes_list or not self.accepts(key):
                raise ValueError(
                    f"shared_state names {key!r}, which the graph does not take as input. "
                    "Add it to the input schema, or move it to readonly_state."
                )


def graph_name(graph: Graph, suggested: str | None = None) -> str:
    """The graph's own name or else a telling one: the suggestion, its variable's or its module's."""
    if (name := graph.get_name()) != inspection.UNNAMED:
        return name
    places = ([variable, *reversed(module.split("."))] for module, variable in inspection.global_names(graph))
    candidates = chain([suggested or ""], chain.from_iterable(places))
    telling = (each for each in candidates if len(each) > 1 and each.lower() not in _GENERIC_NAMES)
    return next(telling, suggested or name)


def _takes_list(annotation: Any) -> bool:
    kind = get_origin(annotation) or annotation
    if kind in (None, str, int, float, bool):
        raise TypeError(
            "The graph's input is not a conversation. Use a StateGraph, or an @entrypoint that takes "
            'a list of messages, a dict with "messages", or a TypedDict.'
        )
    return kind in (list, Sequence)


def _shown(output: Any) -> Any:
    """Messages show as the last reply's text: the rest of them holds prompts and providers' metadata."""
    messages = output if isinstance(output, list) else [output]
    if any(isinstance(message, BaseMessage) for message in messages):
        return next((str(m.text) for m in reversed(messages) if isinstance(m, AIMessage)), None)
    return jsonable(output)
