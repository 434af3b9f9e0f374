"""The UI message stream of the Vercel AI SDK's `useChat`, majors 6 and 7."""

from agui_langgraph.dialects.ai_sdk.request import read
from agui_langgraph.dialects.ai_sdk.writer import AiSdkWriter
from agui_langgraph.dialects.base import Dialect

AI_SDK = Dialect(
    read=read,
    writer=AiSdkWriter,
    replays=True,
    cancels_ignored_interrupts=True,
    numbered=False,
    headers={"x-vercel-ai-ui-message-stream": "v1"},
)
