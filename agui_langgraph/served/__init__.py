"""The graph as it is served: its settings, who is calling, and how input reaches it."""
