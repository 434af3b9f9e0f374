"""A graph inside a FastAPI app, behind its sign-in: `API_TOKEN=secret uvicorn examples.fastapi_app:api`."""

import os
import secrets
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException, Request, Response

from agui_langgraph import Caller, GraphAdapter, create_app

from .minimal import graph

API_TOKEN = os.environ["API_TOKEN"]


def signed_in(request: Request) -> Caller:
    """Stands for your own sign-in. The caller's id keeps one user's threads from another's."""
    offered = request.headers.get("authorization", "")
    if not secrets.compare_digest(offered.encode(), f"Bearer {API_TOKEN}".encode()):
        raise HTTPException(401, "Send the token as `Authorization: Bearer TOKEN`.")
    return Caller(id="owner")


api = FastAPI()

# Either mount every route. FastAPI's dependencies do not reach a mounted app, so it gets `authenticate`.
api.mount("/agent", create_app(graph, authenticate=signed_in))

# Or answer from a route of your own, with your own dependencies.
adapter = GraphAdapter(graph)


@api.post("/chat")
async def chat(request: Request, caller: Annotated[Caller, Depends(signed_in)]) -> Response:
    return await adapter.respond(request, caller=caller)
