"""A supervisor whose researcher and analyst look at this machine in parallel: `python -m examples.demo`."""
