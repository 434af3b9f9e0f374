"""Values that a graph's state cannot hold. LangGraph would store one, and then fail in every later run."""

from collections.abc import Iterable
from dataclasses import is_dataclass
from typing import Any

from langgraph.checkpoint.base import CheckpointTuple
from pydantic import BaseModel, ConfigDict, PydanticUserError, TypeAdapter, ValidationError

from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.jsonable import Json
from agui_langgraph.served.graph import ServedGraph


def checked(served: ServedGraph, key: str, value: Any) -> Any:
    """A client's value as the graph declares it. One of the wrong type would fail every later run."""
    field = f"state.{key}"
    if is_unstorable(value):
        raise RequestError.bad_field(field, "must not hold a NUL character.")
    schema = served.state_schema
    if schema is None:
        return value
    is_model = issubclass(schema, BaseModel)
    annotation = getattr(served.graph.channels[key], "ValueType", Any)
    if issubclass(schema, BaseModel) and key in schema.model_fields:
        annotation = schema.model_fields[key].rebuild_annotation()
    converts = is_model or _holds_objects(annotation)
    if not converts and not served.has_reducer(key):
        # Nothing combines such a value with another, and graphs are often looser than their annotations.
        return (
            value if value is None or _is_of_kind(annotation, value) else _validated(annotation, value, key)
        )
    typed = _validated(annotation, value, key)
    return typed if converts or not _is_of_kind(annotation, value) else value


def spoiled_keys(served: ServedGraph, saved: CheckpointTuple) -> set[str]:
    """The keys whose stored values a pydantic state rejects."""
    schema, values = served.state_schema, saved.checkpoint["channel_values"]
    if not (schema and issubclass(schema, BaseModel)):
        return set()
    # Other channels may be stored in a form of their own.
    plain = {key for key in schema.model_fields if key in values and not served.has_reducer(key)}
    try:
        schema.model_validate({key: values[key] for key in plain})
    except ValidationError as error:
        return {str(each["loc"][0]) for each in error.errors(include_input=False) if each["loc"]} & plain
    except Exception:  # a validator of the whole model, which needs the other keys too
        return set()
    return set()


def defaults(served: ServedGraph, keys: Iterable[str]) -> Json:
    schema = served.state_schema
    fields = schema.model_fields if schema and issubclass(schema, BaseModel) else {}
    return {
        key: fields[key].get_default(call_default_factory=True)
        for key in keys
        if not fields[key].is_required()
    }


def is_unstorable(value: Any) -> bool:
    """Postgres keeps a key's value as JSON if it is a string, and its JSON has no NUL."""
    return isinstance(value, str) and "\0" in value


def _validated(annotation: Any, value: Any, key: str) -> Any:
    try:
        # A model goes to the client under its fields' names, so it comes back under those, aliases or not.
        return _adapter(annotation).validate_python([value], by_name=True)[0]
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        field = ".".join(map(str, ("state", key, *first["loc"][1:])))
        raise RequestError.bad_field(field, first["msg"]) from None
    except PydanticUserError:  # not a type that pydantic can check
        return value


def _adapter(annotation: Any) -> TypeAdapter[Any]:
    # In a list, because a model or a TypedDict at the top would refuse the config.
    return TypeAdapter(list[annotation], config=ConfigDict(arbitrary_types_allowed=True))


def _is_of_kind(annotation: Any, value: Any) -> bool:
    """Whether the value is the right sort of container or scalar, whatever it holds."""
    kind = getattr(annotation, "__origin__", annotation)
    return isinstance(kind, type) and type(value) in kind.__mro__


def _holds_objects(annotation: Any) -> bool:
    if isinstance(annotation, type) and (issubclass(annotation, BaseModel) or is_dataclass(annotation)):
        return True
    return any(_holds_objects(argument) for argument in getattr(annotation, "__args__", ()))
