"""Runs shared between workers, through Redis Streams."""
