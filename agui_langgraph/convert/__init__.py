"""One message at a time, between LangChain and AG-UI. Nothing here does network I/O or knows of a thread.

Rules:

1. A model's message is read in one way. The live stream feeds its chunks to `reader.ReplyReader`, and
   `reply.read_reply` feeds a whole message to the same class, so a reload shows what was streamed.
   Each has a short cut for plain text.
2. We read LangChain's standard content blocks, not each provider's. Where those leave something out,
   `upstream/blocks.py` fills the gap.
3. What comes from the browser is untrusted. Only the fields that `messages.from_client` names reach the
   graph, and a URL reaches the model only if its host is allowed (`uploads.py`).
4. A file never fails a request. One that the model cannot have becomes a note in text, and the message
   keeps the original for the user's screen.
"""
