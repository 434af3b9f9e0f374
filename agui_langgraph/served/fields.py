"""The fields of a graph's schema, whether that is a TypedDict, a dataclass or a pydantic model."""

import dataclasses
from collections.abc import Collection, Mapping
from typing import Annotated, Any, NotRequired, Required, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import PydanticUndefined
from typing_extensions import is_typeddict

from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.jsonable import Json, jsonable


@dataclasses.dataclass(frozen=True)
class SchemaField:
    annotation: Any
    is_required: bool
    default: Any = PydanticUndefined
    description: str | None = None


def fields_of(schema: Any) -> dict[str, SchemaField]:
    """Empty for anything that is not one of the three kinds of schema."""
    if not isinstance(schema, type):
        return {}
    if issubclass(schema, BaseModel):
        return {name: _pydantic_field(info) for name, info in schema.model_fields.items()}
    if dataclasses.is_dataclass(schema):
        hints = _type_hints(schema)
        return {
            f.name: _dataclass_field(f, hints.get(f.name, Any)) for f in dataclasses.fields(schema) if f.init
        }
    if is_typeddict(schema):
        return {name: _typed_dict_field(schema, name, hint) for name, hint in _type_hints(schema).items()}
    return {}


class ClientFields:
    """The fields of a schema that the browser may set, with their checks and their JSON Schema."""

    def __init__(
        self, fields: Mapping[str, SchemaField], location: str, required: Collection[str] = ()
    ) -> None:
        """`location` is where in a request the values are found, for error messages."""
        self.names = tuple(fields)
        self._fields = fields
        self._location = location
        self._required = list(required)
        # Aliases, because a field may have a name that pydantic keeps for itself, such as `schema`.
        definitions: dict[str, Any] = {
            f"field_{n}": (field.annotation, Field(None, alias=name, title=name, **_described(field)))
            for n, (name, field) in enumerate(fields.items())
        }
        config = ConfigDict(extra="forbid", arbitrary_types_allowed=True)
        self._model = create_model("Fields", __config__=config, **definitions)

    def check(self, sent: Any) -> dict[str, Any]:
        """The values as the schema declares them. Raises `RequestError`."""
        if not isinstance(sent, dict):
            raise self.refusal("must be an object")
        if unknown := next((name for name in sent if name not in self._fields), None):
            raise self.refusal(f"{unknown[:80]!r} cannot be set. These can: {list(self.names)}")
        try:
            checked = self._model.model_validate(sent)
        except ValidationError as error:
            raise RequestError.invalid(error, self._location) from None
        return {name: value for name, (_, value) in zip(self.names, checked, strict=True) if name in sent}

    def json_schema(self) -> Json:
        schema: Json = self._model.model_json_schema(schema_generator=_LenientSchema)
        del schema["title"]
        for name, described in schema["properties"].items():
            default = self._fields[name].default
            described.pop("default", None)
            if default is not PydanticUndefined and default is not None:
                described["default"] = jsonable(default)
        return {**schema, "required": self._required} if self._required else schema

    def refusal(self, problem: str) -> RequestError:
        return RequestError.bad_field(self._location, f"{problem}.")


class _LenientSchema(GenerateJsonSchema):
    """One field of a type that JSON cannot describe must not cost the others their schema."""

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> JsonSchemaValue:
        return {"not": {}}


def _described(field: SchemaField) -> dict[str, Any]:
    return {"description": field.description} if field.description else {}


def _type_hints(schema: type) -> dict[str, Any]:
    try:
        return get_type_hints(schema, include_extras=True)
    except NameError:  # an annotation names something that was imported only for type checking
        return dict.fromkeys(schema.__annotations__, Any)


def _pydantic_field(info: FieldInfo) -> SchemaField:
    return SchemaField(info.rebuild_annotation(), info.is_required(), info.default, info.description)


def _dataclass_field(field: dataclasses.Field[Any], annotation: Any) -> SchemaField:
    has_default = field.default is not dataclasses.MISSING
    is_required = not has_default and field.default_factory is dataclasses.MISSING
    default = field.default if has_default else PydanticUndefined
    return SchemaField(annotation, is_required, default, field.metadata.get("description"))


def _typed_dict_field(schema: Any, name: str, hint: Any) -> SchemaField:
    inner, *extras = get_args(hint) if get_origin(hint) is Annotated else (hint,)
    marker = get_origin(inner)
    if marker not in (Required, NotRequired):
        return SchemaField(hint, name in schema.__required_keys__)
    # `__required_keys__` misses these markers in a module with `from __future__ import annotations`.
    [bare] = get_args(inner)
    return SchemaField(Annotated[bare, *extras] if extras else bare, marker is Required)
