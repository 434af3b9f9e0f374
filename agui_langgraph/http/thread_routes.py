"""The routes that list, rename and delete threads."""

from starlette.requests import Request
from starlette.responses import Response

from agui_langgraph.http.request import json_response, positive_integer, read_json
from agui_langgraph.protocol.limits import Limits
from agui_langgraph.runs.conversations import Conversations
from agui_langgraph.served.caller import Caller


async def list_threads(conversations: Conversations, request: Request, caller: Caller) -> Response:
    limit, cursor = positive_integer(request, "limit"), request.query_params.get("cursor", "").strip()
    return json_response(await conversations.page(caller, limit=limit, cursor=cursor))


async def rename_thread(
    conversations: Conversations, limits: Limits, request: Request, caller: Caller
) -> Response:
    body = await read_json(request, limits)
    title = body.get("title") if isinstance(body, dict) else None
    return json_response(await conversations.rename(caller, request.path_params["thread_id"], title))


async def delete_thread(conversations: Conversations, request: Request, caller: Caller) -> Response:
    await conversations.delete(caller, request.path_params["thread_id"])
    return json_response({"threadId": request.path_params["thread_id"], "deleted": True})


async def delete_threads(conversations: Conversations, request: Request, caller: Caller) -> Response:
    return json_response({"deleted": await conversations.delete_all(caller)})
