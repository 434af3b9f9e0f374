"""Where the CPU of a paced `ChatOpenAI` token goes: `python -m benchmarks.token_profile [SERVER]`.

The server runs in this process, and a timer samples its stack each time it has used 4 ms of CPU. A sample
counts for the innermost library on the stack; the standard library counts for whoever called it. A tracing
profiler would mislead here, since it slows small functions most.
"""

import asyncio
import os
import re
import signal
import subprocess
import sys
from collections import Counter

from benchmarks.contenders import CONTENDERS
from benchmarks.workloads import MODEL_URL, WORKLOADS
from tests.support import eventually, free_port, is_up, serving

WORKLOAD, ROUNDS, INTERVAL = WORKLOADS["openai"], 4, 0.004
OWNER = re.compile(r".*/(?:site-packages/(\w+)|(agui_langgraph)/)")
LOAD = """
import asyncio, sys
from benchmarks.servers import post
from benchmarks.workloads import WORKLOADS
async def main(w=WORKLOADS["openai"]):
    for _ in range(int(sys.argv[2])):
        await asyncio.gather(*(post(sys.argv[1], "/", w.request(), n * 0.023) for n in range(w.runs)))
asyncio.run(main())
"""
libraries, functions = Counter(), Counter()


def sample(_, frame):
    while frame and not (owner := OWNER.match(frame.f_code.co_filename)):
        frame = frame.f_back
    libraries[owner[1] or owner[2] if frame else "the event loop"] += 1
    if frame and owner[2]:
        functions[f"{frame.f_code.co_filename[owner.end() :]}: {frame.f_code.co_qualname}"] += 1


async def main(name="ours"):
    model_port = free_port()
    os.environ[MODEL_URL] = f"http://127.0.0.1:{model_port}"
    with subprocess.Popen(
        [sys.executable, "-m", "benchmarks.model_server", "openai", str(model_port)]
    ) as model:
        try:
            await eventually(lambda: is_up(os.environ[MODEL_URL]), timeout=60)
            async with serving(CONTENDERS[name](WORKLOAD.graph(), WORKLOAD), http="h11") as url:
                port = re.search(r":(\d+)", url)[1]
                await asyncio.to_thread(subprocess.run, [sys.executable, "-c", LOAD, port, "1"], check=True)
                signal.signal(signal.SIGPROF, sample)
                signal.setitimer(signal.ITIMER_PROF, INTERVAL, INTERVAL)
                await asyncio.to_thread(
                    subprocess.run, [sys.executable, "-c", LOAD, port, str(ROUNDS)], check=True
                )
                signal.setitimer(signal.ITIMER_PROF, 0)
        finally:
            model.terminate()
    tokens = ROUNDS * WORKLOAD.runs * WORKLOAD.tokens
    for title, counts in (("Library", libraries), ("Our function", functions)):
        print(f"\n| {title} | µs a token | Share |\n|---|--:|--:|")
        for where, count in counts.most_common(15):
            print(f"| {where} | {count * INTERVAL / tokens * 1e6:.1f} | {count / libraries.total():.1%} |")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
