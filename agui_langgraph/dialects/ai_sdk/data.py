"""Components, state, progress and whatever else the AI SDK has no chunk for, as data parts."""

from functools import partial

from agui_langgraph.dialects.ai_sdk.content import to_file
from agui_langgraph.dialects.ai_sdk.message import Message, attribution
from agui_langgraph.dialects.ai_sdk.throttle import Document
from agui_langgraph.dialects.append_only import COMPONENT_FIELDS
from agui_langgraph.dialects.events import Unmounted
from agui_langgraph.protocol.events import ActivityDelta, ActivitySnapshot, Custom
from agui_langgraph.protocol.jsonable import Json, present
from agui_langgraph.protocol.transcript import DATA, MEDIA


def activity(message: Message, event: ActivitySnapshot) -> None:
    message_id, kind = event["messageId"], event["activityType"]
    if kind == DATA:
        message.send("data-output", message_id, id=message_id, data=event["content"].get("value"))
        return
    files = [to_file(part) for part in event["content"]["parts"]] if kind == MEDIA else []
    for file in filter(None, files):
        origin = attribution(message_id, event.get("metadata", {}))
        message.send("file", message_id, **file, providerMetadata=origin)
    if kind != MEDIA or None in files:
        _show(message, _document(message, message_id))


def component_patch(message: Message, event: ActivityDelta) -> None:
    component_id = event["messageId"]
    if component_id not in message.documents:  # it is from an earlier run
        message.documents[component_id] = _document(message, component_id)
    document, changes_status = message.documents[component_id], "metadata" in event
    if changes_status:
        message.view.apply({**event, "patch": []})
        document.as_chunk = _document(message, component_id).as_chunk
    message.throttle.patch(document, event["patch"], urgent=changes_status)


def unmounted(message: Message, event: Unmounted) -> None:
    """The SDK cannot delete a data part, so it is replaced by one whose status is `removed`."""
    gone = {**event, "id": event["messageId"], "metadata": {**event["metadata"], "status": "removed"}}
    _show(message, Document({}, partial(_component, gone), event["messageId"]))


def state(message: Message, value: Json) -> None:
    _show(message, Document(value, _state))


def state_patch(message: Message, patch: list[Json]) -> None:
    document = message.documents.setdefault(None, Document(message.view.state, _state))
    message.throttle.patch(document, patch)


def custom(message: Message, event: Custom) -> None:
    name, value, agent = event["name"], event["value"], event.get("metadata", {}).get("agentId")
    if name == "agui.progress":
        message.send("data-progress", id=value.get("toolCallId", agent), data={**value, "agentId": agent})
    elif name == "agui.status":
        message.send("data-status", data={**value, "agentId": agent}, transient=True)
    else:
        message.send("data-custom", data={"name": name, "value": value, "agentId": agent}, transient=True)


def _show(message: Message, document: Document) -> None:
    if replaced := message.documents.get(document.component_id):
        message.throttle.forget(replaced)
    message.documents[document.component_id] = document
    message.throttle.send(document)


def _document(message: Message, component_id: str) -> Document:
    component = message.view.message(component_id) or {}
    return Document(component["content"], partial(_component, component), component_id)


def _state(value: Json) -> Json:
    return {"type": "data-state", "id": "state", "data": value}


def _component(component: Json, props: Json) -> Json:
    metadata = component.get("metadata", {})
    about = {name: metadata.get(name) for name in ("agentId", *COMPONENT_FIELDS)}
    data = present(componentType=component["activityType"], props=props, **about)
    return {"type": "data-component", "id": component["id"], "data": data}
