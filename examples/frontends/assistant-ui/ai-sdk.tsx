import { useChat } from "@ai-sdk/react";
import { AssistantRuntimeProvider } from "@assistant-ui/react";
import { useAISDKRuntime } from "@assistant-ui/react-ai-sdk";
import { loadChat, shownMessages } from "agui-langgraph/ai-sdk";
import { useMemo } from "react";
import type { Action } from "../shared/components";
import { threadId } from "../shared/page";
import { Chat } from "./chat";

const options = await loadChat({ url: "/agent/", threadId });

export function App() {
  const chat = useChat(options);
  const messages = useMemo(() => shownMessages(chat.messages), [chat.messages]);
  const runtime = useAISDKRuntime({ ...chat, messages });
  const act = (action: Action) => chat.sendMessage(undefined, { body: { forwardedProps: { action } } });
  return (
    <AssistantRuntimeProvider runtime={runtime}>
      <Chat act={act} />
    </AssistantRuntimeProvider>
  );
}
