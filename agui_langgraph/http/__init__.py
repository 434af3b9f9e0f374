"""Routes, the streaming response and its framing."""
