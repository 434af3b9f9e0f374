"""Each run's events, kept for its readers in memory or in Redis."""
