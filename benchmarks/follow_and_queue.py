"""Following and queueing, at a usual size and ten times that: `python -m benchmarks.follow_and_queue`.

Runs start on one worker. With Redis, followers are on a second, and queued messages go to each in turn.
CPU is that of the workers, summed, without Redis's.
"""

import argparse
import asyncio
import time
from contextlib import AsyncExitStack
from uuid import uuid4

from benchmarks.load_server import prompt, usage, words, workers
from tests.support import open_stream, post, run_input
from tests.support.streams import said, slow_client

TOKENS = 200
ROUNDS = 5
IDLE_SECONDS = 5


async def cpu(urls):
    return sum([(await usage(url))["cpu"] for url in urls])


async def followers_of(stack, url, thread_ids):
    clients = [
        await stack.enter_async_context(slow_client(f"{url}threads/{each}/events")) for each in thread_ids
    ]
    for client in clients:
        await client.until(b":\n\n")
    return clients


async def followed_run(urls, count):
    """CPU seconds for a paced run that this many follow."""
    thread_id = uuid4().hex
    async with AsyncExitStack() as stack:
        clients = await followers_of(stack, urls[-1], [thread_id] * count)
        before = await cpu(urls)
        for _ in range(ROUNDS):
            own = post(urls[0], run_input(prompt(TOKENS, 0.005), thread_id=thread_id))
            await asyncio.gather(own, *(client.until(b'"RUN_FINISHED"') for client in clients))
            for client in clients:
                assert words(TOKENS)[-1].encode() in client.body
                client.body.clear()
        return (await cpu(urls) - before) / ROUNDS


async def idle_followers(urls, count):
    """The share of a core that followers of as many quiet threads take."""
    async with AsyncExitStack() as stack:
        await followers_of(stack, urls[-1], [uuid4().hex for _ in range(count)])
        before = await cpu(urls)
        await asyncio.sleep(IDLE_SECONDS)
        return (await cpu(urls) - before) / IDLE_SECONDS


async def queue(urls, length):
    """CPU seconds for each message of a full line, and wall seconds from one's end to the next one's."""
    thread_id, before = uuid4().hex, await cpu(urls)
    async with AsyncExitStack() as stack:
        async with open_stream(urls[0], run_input(prompt(1, 600), thread_id=thread_id)):
            bodies = [run_input(prompt(5, 0), thread_id=thread_id) for _ in range(length)]
            streams = [
                await stack.enter_async_context(open_stream(urls[number % len(urls)], body))
                for number, body in enumerate(bodies)
            ]
        began = time.monotonic()
        for stream in streams:
            assert said(await stream.finish()) == "".join(words(5))
        elapsed = time.monotonic() - began
    return (await cpu(urls) - before) / length, elapsed / length


async def main(store):
    async with workers(2 if store == "redis" else 1, store, on_busy="queue", queued_runs=100) as urls:
        await followed_run(urls, 1)  # to warm up
        print("| Work | Size | Cost |\n|---|---|---|")
        for count in (0, 3, 30):
            spent = await followed_run(urls, count)
            print(f"| A run of {TOKENS} tokens | {count} followers | {spent * 1000:.0f} ms CPU |")
        for count in (0, 90, 900):
            print(
                f"| Quiet threads | {count} followers | {await idle_followers(urls, count):.1%} of a core |"
            )
        for length in (10, 100):
            spent, taken = await queue(urls, length)
            print(
                f"| A queued message | {length} in line | {spent * 1000:.1f} ms CPU, {taken * 1000:.1f} ms |"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", choices=["memory", "redis"], default="memory", help="redis: two workers")
    asyncio.run(main(parser.parse_args().store))
