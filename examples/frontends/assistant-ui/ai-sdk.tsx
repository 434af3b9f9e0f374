import { useChat } from "@ai-sdk/react";
import { AssistantRuntimeProvider } from "@assistant-ui/react";
import { useAISDKRuntime } from "@assistant-ui/react-ai-sdk";
import { loadChat, shownMessages } from "agui-langgraph/ai-sdk";
import { isToolUIPart } from "ai";
import { useMemo } from "react";
import { type Action, Approval } from "../shared/components";
import { threadId } from "../shared/page";
import { Chat, Composer } from "./chat";

const options = await loadChat({ url: "/agent/", threadId });

export function App() {
  const chat = useChat(options);
  const messages = useMemo(() => shownMessages(chat.messages), [chat.messages]);
  const runtime = useAISDKRuntime({ ...chat, messages });
  const act = (action: Action) => chat.sendMessage(undefined, { body: { forwardedProps: { action } } });
  const asked = messages
    .at(-1)
    ?.parts.filter(isToolUIPart)
    .find((part) => part.state === "approval-requested");
  return (
    <AssistantRuntimeProvider runtime={runtime}>
      <Chat act={act}>
        {asked && (
          <Approval
            answer={(approved) => chat.addToolApprovalResponse({ id: asked.approval.id, approved })}
          />
        )}
        <Composer />
      </Chat>
    </AssistantRuntimeProvider>
  );
}
