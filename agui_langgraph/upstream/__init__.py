"""The private or undocumented facts that we rely on, about LangChain, LangGraph, providers and front ends.

Rules:

- Other packages call a function here instead of reading a private attribute, tag or metadata key themselves.
- Facts are tested against the real library, so a release that changes one fails a test. Look here first when
  an upgrade breaks something. Most of those tests are in tests/upstream.

A running graph: `tap`, `tags`, `chunks`, `writer`, `sources`, `ui_messages`, `edited_calls` and
`human_interrupts`.
A compiled graph: `inspection`, `subgraphs`, `outline` and `remote`.
A checkpointer: `checkpoints` and `slots`.
Model providers: `blocks`, `model_errors` and `model_stream`.
Front ends: `copilotkit` and `assistant_ui`.
"""
