"""The conventions of CopilotKit's front end."""

from agui_langgraph.protocol.jsonable import Json, encode


def interrupt_events(interrupts: list[Json]) -> list[Json]:
    """One `on_interrupt` event for each of the graph's interrupts, with its value as a string."""
    values = {
        interrupt["id"].partition(":")[0]: interrupt.get("metadata", {})
        .get("langgraph", {})
        .get("raw", interrupt)
        for interrupt in interrupts
    }
    return [
        {
            "type": "CUSTOM",
            "name": "on_interrupt",
            "value": value if isinstance(value, str) else encode(value).decode(),
        }
        for value in values.values()
    ]
