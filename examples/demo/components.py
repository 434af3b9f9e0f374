"""The props of the playground's built-in components that the demo uses."""

from typing import Literal

from pydantic import BaseModel


class Table(BaseModel):
    """Each row has one cell for each column."""

    title: str = ""
    columns: list[str]
    rows: list[list[str | int | float]]


class LineChart(BaseModel):
    title: str = ""
    unit: str = ""
    points: list[tuple[float, float]]


class FormField(BaseModel):
    name: str
    label: str
    type: Literal["text", "number", "checkbox", "select", "textarea"] = "text"
    value: str | float | bool | None = None
    required: bool = False


class Form(BaseModel):
    title: str
    action: str
    submit: str
    fields: list[FormField]


COMPONENTS = {"table": Table, "line-chart": LineChart, "form": Form}
