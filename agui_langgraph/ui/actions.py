"""A user's answer to a button or a form."""

from dataclasses import dataclass
from typing import Any

from langchain_core.messages import HumanMessage

from agui_langgraph.protocol.jsonable import encode
from agui_langgraph.upstream import sources


@dataclass(frozen=True)
class Action:
    id: str
    # As the browser sent it: check it like any other input.
    value: Any
    component_id: str

    def as_message(self) -> HumanMessage:
        """So that a model learns of it."""
        text = f"The user used the interface: {encode({'action': self.id, 'value': self.value}).decode()}"
        return unseen_message(text)


def unseen_message(text: str) -> HumanMessage:
    """A message for the model alone. Its source keeps it out of the transcript."""
    return HumanMessage(text, additional_kwargs={sources.SOURCE_KEY: "agui_action"})
