"""A component as a tool that a model can call."""

import re
from typing import Any

from langchain_core.tools import BaseTool, ToolException
from pydantic import BaseModel, ValidationError

from agui_langgraph.protocol.jsonable import encode
from agui_langgraph.protocol.props import describe
from agui_langgraph.ui.changes import TOOL_PREFIX, Draw, post
from agui_langgraph.ui.handle import as_props

# What providers allow in a tool's name, less the prefix.
_NAME = re.compile(r"[A-Za-z0-9_-]{1,56}")


class _DrawingTool(BaseTool):
    """Checks its own arguments, since LangChain's check loses aliases and props with names like `config`."""

    props_model: type[BaseModel]

    def _run(self, /, **arguments: Any) -> str:
        component = self.name.removeprefix(TOOL_PREFIX)
        try:
            props = self.props_model.model_validate_json(encode(arguments))
        except ValidationError as error:
            raise ToolException(f"Nothing was drawn. {describe(error.errors())}") from None
        post(Draw(component, as_props(props)))
        return f"The user now sees the {component}."

    async def _arun(self, /, **arguments: Any) -> str:
        return self._run(**arguments)


def tool(name: str, props: type[BaseModel], *, description: str | None = None) -> BaseTool:
    """A tool whose arguments are this component's props, drawn while the model writes them.

    Declare the same name and model in the `components` option.
    """
    if not _NAME.fullmatch(name):
        raise ValueError(f"A model cannot call {name!r}: use up to 56 letters, digits, '_' and '-'.")
    if not (isinstance(props, type) and issubclass(props, BaseModel)):
        raise TypeError(f"The props of {name!r} must be a pydantic model class, not {props!r}.")
    schema = props.model_json_schema()
    return _DrawingTool(
        name=TOOL_PREFIX + name,
        description=description or f"Show the user a {name}. {schema.get('description', '')}".strip(),
        args_schema=schema,
        props_model=props,
        handle_tool_error=True,
    )
