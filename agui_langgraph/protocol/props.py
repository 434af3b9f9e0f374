"""A component's props, checked against its pydantic model."""

from collections import defaultdict
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from agui_langgraph.protocol.jsonable import Json, encode

# With the `*_type` errors, these are the ones that no further growth can mend.
_BEYOND_REPAIR = {
    "bool_parsing",
    "extra_forbidden",
    "float_parsing",
    "int_from_float",
    "int_parsing",
    "none_required",
    "string_too_long",
    "too_long",
}
_ERRORS_NAMED = 3


def problem(model: type[BaseModel], props: Json, *, growing: bool) -> str | None:
    """What is wrong with the props, in words for the user."""
    try:
        model.model_validate_json(encode(props))
    except ValidationError as error:
        errors = error.errors(include_url=False, include_context=False, include_input=False)
        return describe(_beyond_repair(errors, props, 0) if growing else errors) or None
    except Exception:  # a validator may trip over what is not there yet
        if not growing:
            raise
    return None


def describe(errors: list[ErrorDetails]) -> str:
    return "; ".join(
        f"{'.'.join(map(str, error['loc'])) or 'props'}: {error['msg']}" for error in errors[:_ERRORS_NAMED]
    )


def _beyond_repair(errors: list[ErrorDetails], value: Any, depth: int) -> list[ErrorDetails]:
    """`errors` are those at or under `value`, which the first `depth` steps of their location lead to."""
    found = []
    below: dict[str | int, list[ErrorDetails]] = defaultdict(list)
    for error in errors:
        if len(error["loc"]) == depth:
            found += [error] if error["type"].endswith("_type") or error["type"] in _BEYOND_REPAIR else []
        elif error["type"] != "missing" or len(error["loc"]) > depth + 1:
            below[error["loc"][depth]].append(error)
    # A step that is not a key names one member of a union, and any member may still come to fit.
    members = []
    for step, group in below.items():
        if step in (value if isinstance(value, dict) else range(len(value)) if type(value) is list else ()):
            found += _beyond_repair(group, value[step], depth + 1)
        else:
            members.append(_beyond_repair(group, value, depth + 1))
    return found + (members[0] if members and all(members) else [])
