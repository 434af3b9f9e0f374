/** assistant-ui on either runtime as its own docs set it up, with none of our helpers. */
import { HttpAgent } from "@ag-ui/client";
import { AssistantRuntimeProvider } from "@assistant-ui/react";
import { useAgUiRuntime } from "@assistant-ui/react-ag-ui";
import { AssistantChatTransport, useChatRuntime } from "@assistant-ui/react-ai-sdk";
import { Chat, Composer } from "../../../examples/frontends/assistant-ui/chat";
import { query, show, threadId } from "../../../examples/frontends/shared/page";

const agent = new HttpAgent({ url: "/agent/", threadId });
const transport = new AssistantChatTransport({ api: "/agent/ai-sdk" });
const useRuntime =
  query.get("runtime") === "ai-sdk" ? () => useChatRuntime({ transport }) : () => useAgUiRuntime({ agent });

function App() {
  return (
    <AssistantRuntimeProvider runtime={useRuntime()}>
      <Chat act={() => {}}>
        <Composer />
      </Chat>
    </AssistantRuntimeProvider>
  );
}

show(<App />);
