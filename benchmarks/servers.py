"""Starts the contenders of one workload, each in a process of its own, and speaks to them."""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import h11
import psutil

from benchmarks.contenders import peak_memory
from benchmarks.workloads import MODEL_URL, WORKLOADS
from tests.support import ROOT, eventually, free_port, is_up

STACKS = {"plain": ("asyncio", "h11"), "standard": ("uvloop", "httptools")}
AGENT_SERVER = "langgraph dev"
# It has an environment of its own, since it pins other versions than ours.
AGENT_SERVER_PROGRAM = ROOT / ".venv/agent-server/bin/langgraph"
NO_CALLS_HOME = {
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_TRACING": "false",
}


@dataclass
class Reply:
    sent_at: float
    # What each read gave, and when. Parsed afterwards, so that parsing delays no other stream.
    reads: list[tuple[float, bytes]]

    def body(self):
        parser = h11.Connection(h11.CLIENT)
        parser.send(h11.Request(method="POST", target="/", headers=[("host", "bench")]))
        for at, data in self.reads:
            parser.receive_data(data)
            while (event := parser.next_event()) not in (h11.NEED_DATA, h11.PAUSED):
                if isinstance(event, h11.Data):
                    yield at, bytes(event.data)

    def json(self):
        return json.loads(b"".join(data for _, data in self.body()))

    def frames(self):
        unfinished = b""
        for at, data in self.body():
            *frames, unfinished = (unfinished + data).replace(b"\r\n", b"\n").split(b"\n\n")
            yield from ((at, frame) for frame in frames)

    def deltas(self):
        """Each piece of AG-UI text, and when it came."""
        return [
            (at, data_of(frame)["delta"]) for at, frame in self.frames() if b'"TEXT_MESSAGE_CONTENT"' in frame
        ]


async def post(port, path, body=None, delay=0):
    payload = json.dumps(body).encode()
    await asyncio.sleep(delay)
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    headers = f"content-type: application/json\r\ncontent-length: {len(payload)}\r\nconnection: close"
    reply = Reply(time.monotonic(), [])
    writer.write(f"POST {path} HTTP/1.1\r\nhost: bench\r\n{headers}\r\n\r\n".encode() + payload)
    while data := await reader.read(1 << 20):
        reply.reads.append((time.monotonic(), data))
    writer.close()
    return reply


def data_of(frame):
    return json.loads(frame.partition(b"data: ")[2].partition(b"\n")[0])


@dataclass
class Server:
    """A contender that speaks AG-UI."""

    port: int
    # Where the model is: in the mock provider's process, or in this one.
    model_port: int
    process: subprocess.Popen
    ready_path = "/ready"

    async def run(self, request, delay=0):
        return await post(self.port, "/", request, delay)

    def deltas(self, reply):
        return reply.deltas()

    async def usage(self):
        return (await post(self.port, "/usage")).json()

    async def token_times(self):
        return (await post(self.model_port, "/token_times")).json()


class AgentServer(Server):
    """`langgraph dev`, asked for tokens alone."""

    ready_path = "/ok"

    async def run(self, request, delay=0):
        body = {"assistant_id": "bench", "input": {"messages": request["messages"]}}
        body |= {"stream_mode": ["messages-tuple"], "if_not_exists": "create"}
        return await post(self.port, f"/threads/{request['threadId']}/runs/stream", body, delay)

    def deltas(self, reply):
        chunks = [
            (at, data_of(frame)[0]["content"]) for at, frame in reply.frames() if b"event: messages" in frame
        ]
        return [(at, text) for at, text in chunks if text]

    async def usage(self):
        times = psutil.Process(self.process.pid).cpu_times()
        return {"cpu": times.user + times.system, "peak": peak_memory(self.process.pid)}


@asynccontextmanager
async def running(names, workload_name, stack="plain"):
    """The `Server` of each name, ready for requests."""
    with ExitStack() as cleanup:
        model_port = free_port() if WORKLOADS[workload_name].real_class else None
        environment = os.environ | NO_CALLS_HOME | {MODEL_URL: f"http://127.0.0.1:{model_port}"}

        def start(*command, **options):
            process = cleanup.enter_context(
                subprocess.Popen(map(str, command), **{"env": environment, **options})
            )
            cleanup.callback(process.terminate)
            return process

        if model_port:
            start(sys.executable, "-m", "benchmarks.model_server", workload_name, model_port)
        servers = {}
        for name in names:
            port = free_port()
            if name == AGENT_SERVER:
                folder = agent_server_project(cleanup, workload_name)
                options = [
                    "--no-browser",
                    "--no-reload",
                    "--n-jobs-per-worker",
                    100,
                    "--server-log-level",
                    "ERROR",
                ]
                process = start(
                    AGENT_SERVER_PROGRAM,
                    "dev",
                    "--port",
                    port,
                    *options,
                    cwd=folder,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                )
                servers[name] = AgentServer(port, model_port, process)
            else:
                process = start(
                    sys.executable, "-m", "benchmarks.contenders", name, workload_name, port, *STACKS[stack]
                )
                servers[name] = Server(port, model_port or port, process)
        for server in servers.values():
            await eventually(lambda s=server: is_up(f"http://127.0.0.1:{s.port}{s.ready_path}"), timeout=120)
        yield servers


def agent_server_project(cleanup, workload_name):
    folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
    (folder / "benchmarks").symlink_to(ROOT / "benchmarks")
    # That server brings its own checkpointer, and refuses a graph that has one.
    graph = f"WORKLOADS[{workload_name!r}].builder().compile()"
    (folder / "bench.py").write_text(f"from benchmarks.workloads import WORKLOADS\n\ngraph = {graph}\n")
    (folder / "langgraph.json").write_text(
        json.dumps({"dependencies": ["."], "graphs": {"bench": "./bench.py:graph"}})
    )
    return folder
