"""One contender serving one workload: `python -m benchmarks.contenders NAME WORKLOAD PORT LOOP HTTP`."""

import json
import re
import sys
import time
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from benchmarks.workloads import TOKEN_TIMES, WORKLOADS


def ours(graph, workload):
    from agui_langgraph import create_app

    return create_app(graph, shared_state=["items"] if workload.items else [])


def peer(graph, workload, **options):
    from ag_ui_langgraph import LangGraphAgent, add_langgraph_fastapi_endpoint
    from fastapi import FastAPI

    app = FastAPI()
    add_langgraph_fastapi_endpoint(app, LangGraphAgent(name="peer", graph=graph, **options))
    return app


def lean(graph, workload):
    return peer(graph, workload, emit_raw_events=False)


def bare(graph, workload):
    async def run(request):
        body = await request.json()
        config = {"configurable": {"thread_id": body["threadId"]}}

        async def frames():
            async for event in graph.astream_events(
                {"messages": body["messages"][-1:]}, config, version="v2"
            ):
                if event["event"] == "on_chat_model_stream" and (text := event["data"]["chunk"].content):
                    yield text_frame(text)

        return StreamingResponse(frames(), media_type="text/event-stream")

    return Starlette(routes=[Route("/", run, methods=["POST"])])


def ainvoke(graph, workload):
    """The floor: the graph alone, with nothing sent until it has ended."""

    async def run(request):
        body = await request.json()
        config = {"configurable": {"thread_id": body["threadId"]}}
        state = await graph.ainvoke({"messages": body["messages"][-1:]}, config)
        return Response(text_frame(state["messages"][-1].text), media_type="text/event-stream")

    return Starlette(routes=[Route("/", run, methods=["POST"])])


def text_frame(text):
    return f"data: {json.dumps({'type': 'TEXT_MESSAGE_CONTENT', 'delta': text})}\n\n"


CONTENDERS = {"ours": ours, "ainvoke": ainvoke, "default": peer, "lean": lean, "bare": bare}


def peak_memory(pid):
    """Not by getrusage, whose peak starts at that of the parent process."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024


def main(name, workload_name, port, loop, http):
    workload = WORKLOADS[workload_name]
    graph = workload.graph()
    app = CONTENDERS[name](graph, workload)

    async def seed(request):
        body = await request.json()
        values = {"messages": body["messages"][:-1], **body["state"]}
        config = {"configurable": {"thread_id": body["threadId"]}}
        await graph.aupdate_state(config, values, as_node=f"step{workload.steps - 1}")
        return JSONResponse({})

    async def usage(request):
        return JSONResponse({"cpu": time.process_time(), "peak": peak_memory("self")})

    async def token_times(request):
        return JSONResponse({prompt: TOKEN_TIMES.pop(prompt) for prompt in list(TOKEN_TIMES)})

    probes = [Route(f"/{f.__name__}", f, methods=["POST"]) for f in (seed, usage, token_times)]
    app.router.routes[:0] = [Route("/ready", usage), *probes]
    uvicorn.run(app, host="127.0.0.1", port=int(port), loop=loop, http=http, log_level="error")


if __name__ == "__main__":
    main(*sys.argv[1:])
