"""The graph as it is served: its settings, who is calling, and how input reaches it.

Rules: whatever can be known about a graph is worked out once, when it is wrapped, and a mistake in the graph
or the options raises then. The graph object that the user passed is never changed. The browser may set only
what an option or a declared schema opens to it.

`graph.ServedGraph` holds the result. It finds the chat's key or else builds a `form`, and has `context` make
each run's runtime context. `fields` reads the three kinds of schema for both. `checkpointer` puts a time
limit on every call to storage, and `visibility` applies the `hide` option.
"""
