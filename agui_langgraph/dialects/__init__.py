"""One run's events, written in the vocabulary that a client speaks. No I/O."""
