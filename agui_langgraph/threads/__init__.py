"""From a request to the graph's input, and from a checkpoint to a transcript."""
