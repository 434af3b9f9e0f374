"""The graph's runtime context for one run.

Its values come from four places. Each outranks those before it: the schema's defaults, the `context` option,
the fields that `client_context` lets the browser set, and the `Caller`.
"""

import copy
import dataclasses
from collections.abc import Collection, Mapping
from typing import Any

from pydantic import BaseModel, ValidationError
from typing_extensions import is_typeddict

from agui_langgraph.protocol.errors import RequestError, logger
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.served.caller import Caller
from agui_langgraph.served.fields import ClientFields, SchemaField, fields_of
from agui_langgraph.upstream.inspection import Graph

_USER_ID = "user_id"
_LOCATION = "forwardedProps.context"


class _NoValues(dict[str, Any]):
    """An empty context that is true. LangGraph turns a false one into None, which has no `get`."""

    def __bool__(self) -> bool:
        return True


class Contexts:
    def __init__(self, graph: Graph, context: Any, client_context: Collection[str]) -> None:
        self._schema = _context_schema(graph)
        self._fields = fields_of(self._schema)
        self._given = context
        self._graph_configurable = (graph.config or {}).get("configurable", {})
        if isinstance(context, Mapping) and self._builds_object():
            self._check_names("context", context)
        self._check_names("client_context", client_context)
        defaults = self._values_in(context)
        settable = {
            name: dataclasses.replace(field, default=defaults.get(name, field.default))
            for name, field in self._fields.items()
            if name in client_context
        }
        self.client_fields = ClientFields(settable, _LOCATION) if settable else None

    def complete(self, caller: Caller, forwarded_props: Json) -> Caller:
        """The caller, with the context and config that the graph is to run with. Raises `RequestError`."""
        chosen = self._chosen_by_client(forwarded_props)
        fixed = self._values_in(caller.context)
        if caller.id and fixed.get(_USER_ID) is None:
            # Left to the schema's default, or to the browser, one user could get another's memories.
            fixed[_USER_ID] = self._values_in(self._given).get(_USER_ID) or caller.id
        chosen = {name: value for name, value in chosen.items() if name not in fixed}

        # Graphs older than runtime context read the same fields from `configurable`. Only these are copied
        # there, because LangChain writes `configurable` into traces and the other values may be secrets.
        configurable = dict(chosen)
        if caller.id and _USER_ID not in self._graph_configurable:
            configurable[_USER_ID] = fixed[_USER_ID]
        config = caller.config or {}
        if configurable:
            config = {**config, "configurable": configurable | config.get("configurable", {})}
        if _USER_ID not in self._fields and _USER_ID not in self._values_in(caller.context):
            fixed.pop(_USER_ID, None)
        return Caller(caller.id, config, self._context(caller.context, chosen, fixed))

    def client_schema(self, *, is_trusted: bool) -> Json | None:
        """The JSON Schema of what the browser may set.

        A field that the browser may override can still have a secret default, such as the server's API key.
        So only a number, a boolean or one of a list of choices is told, unless the browser `is_trusted`.
        """
        if self.client_fields is None:
            return None
        schema = self.client_fields.json_schema()
        choices = [each.get("enum", ()) for each in schema.get("$defs", {}).values()]
        for field in schema["properties"].values():
            default, own_choices = field.get("default"), field.get("enum", ())
            is_choice = any(default in listed for listed in (own_choices, *choices))
            if not (is_trusted or is_choice or isinstance(default, int | float)):
                field.pop("default", None)
        return schema

    def _context(self, callers_own: Any, chosen: dict[str, Any], fixed: dict[str, Any]) -> Any:
        base = self._given if callers_own is None else callers_own
        if base is not None and not isinstance(base, Mapping) and not self._is_instance(base):
            return base  # an object that only the graph understands
        values = self._values_in(self._given) | chosen | fixed
        if self._is_instance(base) and not isinstance(base, BaseModel):
            return _with_values(base, values)
        if base is None and (self._schema is None or (self._missing(values) and not chosen)):
            return None  # as LangGraph leaves it
        if not self._builds_object():
            return values or _NoValues()
        if self._is_instance(base) and values == self._values_in(base):
            return base
        return self._construct(values, chosen)

    def _construct(self, values: dict[str, Any], chosen: dict[str, Any]) -> Any:
        settable = self.client_fields.names if self.client_fields else ()
        if self.client_fields and (owed := [name for name in self._missing(values) if name in settable]):
            raise self.client_fields.refusal(f"{owed[0]!r} is required")
        try:
            if issubclass(self._schema, BaseModel):
                return self._schema.model_validate(values, by_name=True)
            return self._schema(**values)
        except (TypeError, ValueError) as error:
            if isinstance(error, ValidationError) and any(
                chosen and set(problem["loc"][:1]) <= chosen.keys() for problem in error.errors()
            ):
                raise RequestError.invalid(error, _LOCATION) from None
            logger.exception("The graph's context could not be made.")
            message = "The graph's context does not fit its schema. The server's log has the cause."
            raise RequestError(500, "invalid_context", message) from None

    def _chosen_by_client(self, forwarded_props: Json) -> dict[str, Any]:
        sent = forwarded_props.get("context")
        # Without `client_context`, the key may be the app's own.
        return self.client_fields.check(sent) if self.client_fields and sent is not None else {}

    def _values_in(self, context: Any) -> dict[str, Any]:
        if isinstance(context, Mapping):
            return dict(context)
        if not self._is_instance(context):
            return {}
        if isinstance(context, BaseModel):
            return {name: getattr(context, name) for name in context.model_fields_set}
        values = {name: getattr(context, name) for name in self._fields}
        # A dataclass does not say which of its fields were set. A user id that is the default was not.
        if _USER_ID in values and values[_USER_ID] == self._fields[_USER_ID].default:
            del values[_USER_ID]
        return values

    def _missing(self, values: Mapping[str, Any]) -> list[str]:
        return [name for name, field in self._fields.items() if field.is_required and name not in values]

    def _builds_object(self) -> bool:
        return bool(self._fields) and not is_typeddict(self._schema)

    def _is_instance(self, context: Any) -> bool:
        return self._builds_object() and isinstance(context, self._schema)

    def _check_names(self, option: str, names: Collection[str]) -> None:
        if unknown := [name for name in names if name not in self._fields]:
            known = f"has only {list(self._fields)}" if self._fields else "declares no fields"
            raise ValueError(f"{option} names {unknown[0]!r}, but the graph's context schema {known}.")


def context_fields(graph: Graph) -> dict[str, SchemaField]:
    return fields_of(_context_schema(graph))


def _context_schema(graph: Graph) -> Any:
    """A subgraph runs with its parent's context, so its schema counts if the parent has none."""
    if graph.context_schema:
        return graph.context_schema
    nested = {getattr(inner, "context_schema", None) for _, inner in graph.get_subgraphs(recurse=True)} - {
        None
    }
    return nested.pop() if len(nested) == 1 else None


def _with_values(instance: Any, values: Mapping[str, Any]) -> Any:
    """A dataclass with these values. `dataclasses.replace` would drop what its owner attached to it."""
    changed = {name: value for name, value in values.items() if getattr(instance, name) is not value}
    if changed:
        instance = copy.copy(instance)
    for name, value in changed.items():
        object.__setattr__(instance, name, value)  # it may be frozen
    return instance
