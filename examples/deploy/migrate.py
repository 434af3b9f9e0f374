"""Makes the checkpointer's tables: `python -m examples.deploy.migrate`, once, before the workers start."""

import os

from langgraph.checkpoint.postgres import PostgresSaver

if __name__ == "__main__":
    with PostgresSaver.from_conn_string(os.environ["DATABASE_URL"]) as saver:
        saver.setup()
