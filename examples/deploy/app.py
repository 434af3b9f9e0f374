"""One worker: `uvicorn examples.deploy.app:app`, with REDIS_URL and DATABASE_URL set."""

import os
from contextlib import asynccontextmanager

from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool
from starlette.applications import Starlette

from agui_langgraph import GraphAdapter, RedisStore

from .graph import build_graph


@asynccontextmanager
async def lifespan(app: Starlette):
    settings = {"autocommit": True, "row_factory": dict_row}
    async with AsyncConnectionPool(os.environ["DATABASE_URL"], kwargs=settings, open=False) as pool:
        graph = build_graph(AsyncPostgresSaver(pool))
        adapter = GraphAdapter(graph, store=RedisStore(os.environ["REDIS_URL"]))
        app.mount("/", adapter.app(playground=True))
        yield
        # While the pool is open, since stopped runs save their threads.
        await adapter.aclose()


app = Starlette(lifespan=lifespan)
