"""How LangChain says that a message was written by the program, and not by the user or a tool."""

from langchain_core.messages import BaseMessage

# In `additional_kwargs`. Middleware sets it on its summaries and notices.
SOURCE_KEY = "lc_source"
# The source of the result that `HumanInTheLoopMiddleware` gives a rejected call.
REVIEWER = "hitl_interrupt_decision"


def source_of(message: BaseMessage) -> str | None:
    return message.additional_kwargs.get(SOURCE_KEY)
