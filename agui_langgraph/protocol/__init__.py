"""AG-UI as data: events, ids, the transcript, patches, JSON, limits and errors."""
