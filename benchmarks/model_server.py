"""OpenAI's chat completions on loopback, at a workload's pace: `python -m benchmarks.model_server NAME PORT`.

It is a bare socket server with its chunks made beforehand, so that it takes little of the machine from what
is being measured.
"""

import asyncio
import json
import re
import sys
import time
from contextlib import suppress

from benchmarks.workloads import WORDS, WORKLOADS

STREAM_HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
# For each prompt, when each token was sent.
token_times = {}


def http_chunk(text):
    return b"%x\r\n%s\r\n" % (len(text), text.encode())


def event(finish_reason=None, **delta):
    choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish_reason}
    body = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    return http_chunk(f"data: {json.dumps({**body, 'choices': [choice]})}\n\n")


TOKENS = [event(content=word) for word in WORDS]
START = STREAM_HEAD + event(role="assistant", content="")
END = event("stop") + http_chunk("data: [DONE]\n\n") + http_chunk("")


async def stream(writer, workload, prompt):
    times, began = token_times.setdefault(prompt, []), time.monotonic()
    writer.write(START)
    for n in range(workload.tokens):
        # By the clock, as a provider goes on whether or not its reader keeps up.
        await asyncio.sleep(began + (n + 1) / workload.tokens_per_second - time.monotonic())
        times.append(time.monotonic())
        writer.write(TOKENS[n % len(TOKENS)])
    writer.write(END)


async def main(workload_name, port):
    async def serve(reader, writer):
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while b"/chat/completions" in (head := await reader.readuntil(b"\r\n\r\n")):
                body = await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
                await stream(writer, WORKLOADS[workload_name], json.loads(body)["messages"][-1]["content"])
            # Any other request asks for the times.
            body = json.dumps(token_times).encode()
            token_times.clear()
            writer.write(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%s" % (len(body), body))
        writer.close()

    server = await asyncio.start_server(serve, "127.0.0.1", int(port), backlog=1024)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
