"""Two workers restarted in turn under live conversations: `python -m benchmarks.rolling_restart`.

Each turn calls two tools, then answers. Users are our own JavaScript client, behind the example's nginx, with
Redis and Postgres. It fails if any user sees an error or a wrong transcript, or if a tool finishes twice.
"""

import argparse
import asyncio

from tests.support.rolling_restart import rolling_restart

# With the defaults every run finishes. The others make the client carry runs on through the other worker.
CASES = {
    "defaults": {},
    "at-checkpoint": {"drain_time": 0},
    "in-mid-answer": {"drain_time": 0, "stop_time": 0.4},
}


async def main(conversations, cases):
    print("| Case | Conversations | Turns | Runs cut and carried on |\n|---|---|---|---|")
    for name in cases:
        outcome = await rolling_restart(conversations, **CASES[name])
        outcome.check()
        print(f"| {name} | {conversations} | {len(outcome.orders)} | {outcome.runs_cut} |", flush=True)
    print("No error on screen, every transcript whole, and each tool finished once.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=50)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    asyncio.run(main(**vars(parser.parse_args())))
