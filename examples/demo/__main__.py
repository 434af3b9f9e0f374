"""Serve the demo on this machine."""

import argparse
import json
from pathlib import Path

import uvicorn
from langchain.chat_models import init_chat_model
from starlette.middleware.trustedhost import TrustedHostMiddleware

from agui_langgraph import Playground, create_app

from .components import COMPONENTS
from .graph import build_graph
from .script import SUGGESTIONS, scripted_model

HOST = "127.0.0.1"
QUESTION = {"id": "m1", "role": "user", "content": SUGGESTIONS[0]}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m examples.demo", description=__doc__)
    parser.add_argument("--model", metavar="PROVIDER:NAME", help="a real model (default: a scripted one)")
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--delay", type=float, default=0.04, help="seconds between the script's words")
    parser.add_argument("--folder", type=Path, help="where reports go (default: a new temporary folder)")
    options = parser.parse_args()

    try:
        real_model = init_chat_model(options.model) if options.model else None
    except Exception as error:  # each provider has its own error for a missing key
        parser.error(f"cannot load {options.model}: {error}")
    graph = build_graph(lambda agent: real_model or scripted_model(agent, options.delay), options.folder)
    page = Playground(suggestions=SUGGESTIONS)
    app = create_app(graph, components=COMPONENTS, single_user=True, playground=page)
    # Or any site could reach this port by pointing a name of its own at it.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"])

    url = f"http://{HOST}:{options.port}/"
    body = json.dumps({"threadId": "t1", "runId": "r1", "protocolVersion": "1.0", "messages": [QUESTION]})
    print(
        f"Model:      {options.model or 'scripted (use --model PROVIDER:NAME for a real one)'}\n"
        f"Playground: {url}playground/\n"
        f"Or try:     curl -N {url} -H 'Content-Type: application/json' -d '{body}'",
        flush=True,
    )
    uvicorn.run(app, host=HOST, port=options.port, log_level="warning")


if __name__ == "__main__":
    main()
