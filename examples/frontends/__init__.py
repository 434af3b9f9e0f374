"""Four front ends on the demo's graph. Start one with `make frontend APP=copilotkit`."""
