import { AssistantRuntimeProvider } from "@assistant-ui/react";
import { useAgUiInterrupts, useAgUiRuntime } from "@assistant-ui/react-ag-ui";
import { GraphThread } from "agui-langgraph/assistant-ui";
import type { Action } from "../shared/components";
import { threadId } from "../shared/page";
import { Chat } from "./chat";

const thread = new GraphThread({ url: "/agent/", threadId });

export function App() {
  const runtime = useAgUiRuntime(thread);

  function act(action: Action) {
    thread.forwardOnce({ action });
    runtime.thread.startRun({ parentId: runtime.thread.getState().messages.at(-1)!.id });
  }

  return (
    <AssistantRuntimeProvider runtime={runtime}>
      <ChatThatWaits act={act} />
    </AssistantRuntimeProvider>
  );
}

/** This runtime starts no run until every interrupt has its answer. */
function ChatThatWaits({ act }: { act: (action: Action) => void }) {
  return <Chat act={act} disabled={useAgUiInterrupts().length > 0} />;
}
