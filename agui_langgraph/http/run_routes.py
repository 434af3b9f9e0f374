"""The routes that watch a thread and a worker."""

from starlette.requests import Request
from starlette.responses import Response

from agui_langgraph.http.request import json_response
from agui_langgraph.http.response import ThreadStream
from agui_langgraph.runs.following import Follower
from agui_langgraph.runs.runner import Runner
from agui_langgraph.served.caller import Caller


async def follow_thread(runner: Runner, request: Request, caller: Caller) -> Response:
    feed = await runner.follow(caller, request.path_params["thread_id"])
    return ThreadStream(Follower(feed, runner.limits.heartbeat))


async def health(runner: Runner, request: Request) -> Response:
    if runner.is_draining:
        return json_response({"status": "draining"}, 503)
    return json_response({"status": "ok"})
