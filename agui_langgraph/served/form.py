"""The input of a graph that has no chat, such as one that takes a `topic` and returns a `report`."""

from collections.abc import Collection, Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from agui_langgraph.protocol.errors import RequestError
from agui_langgraph.protocol.jsonable import Json, parsed_arguments
from agui_langgraph.served.fields import ClientFields, SchemaField

_LOCATION = "forwardedProps.input"


class Form:
    def __init__(
        self, fields: Mapping[str, SchemaField], text_key: str | None, required: Collection[str]
    ) -> None:
        """`fields` are those that the browser may set, and typed text goes to `text_key`."""
        self.text_key = text_key
        self.fields = ClientFields(fields, _LOCATION, required)
        self._required = required

    def input(self, text: str | None, forwarded_props: Json) -> dict[str, Any]:
        """The graph's input from what the user typed and filled in. Raises `RequestError`."""
        sent = forwarded_props.get("input")
        values = {} if sent is None else self.fields.check(sent)
        # With a form, the text may only say in the conversation what was filled in.
        if text and self.text_key and self.text_key not in values:
            values |= self._typed(self.text_key, text)
        elif text and not values:
            message = (
                "The graph has no chat, and it is not clear which key takes the text. "
                "Name it with the input_key option, or name its chat with messages_key."
            )
            raise RequestError(422, "no_input_key", message, field="messages")
        if missing := [name for name in self._required if name not in values]:
            raise self.fields.refusal(f"{missing[0]!r} is required")
        return values

    def _typed(self, key: str, text: str) -> dict[str, Any]:
        """A message box is all that most clients have, so a key that takes an object or a list reads JSON."""
        try:
            return self.fields.check({key: text})
        except RequestError:
            if isinstance(value := parsed_arguments(text), dict | list):
                return self.fields.check({key: value})
            raise


def only_text_key(fields: Mapping[str, SchemaField]) -> str | None:
    """Where typed text belongs, if that is beyond doubt."""
    required = [name for name, field in fields.items() if field.is_required]
    text = [name for name, field in fields.items() if _is_text(field.annotation)]
    required_text = [name for name in required if name in text]
    return next((names[0] for names in (required, text, required_text) if len(names) == 1), None)


def _is_text(annotation: Any) -> bool:
    if get_origin(annotation) is Annotated:
        return _is_text(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return all(member is NoneType or _is_text(member) for member in get_args(annotation))
    return annotation is str
