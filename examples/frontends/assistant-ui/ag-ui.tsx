import { AssistantRuntimeProvider } from "@assistant-ui/react";
import {
  useAgUiInterrupts,
  useAgUiRuntime,
  useAgUiSubmitInterruptResponses,
} from "@assistant-ui/react-ag-ui";
import { GraphThread } from "agui-langgraph/assistant-ui";
import { type Action, Approval } from "../shared/components";
import { threadId } from "../shared/page";
import { Chat, Composer } from "./chat";

const thread = new GraphThread({ url: "/agent/", threadId });

export function App() {
  const runtime = useAgUiRuntime(thread);

  function act(action: Action) {
    thread.forwardOnce({ action });
    runtime.thread.startRun({ parentId: runtime.thread.getState().messages.at(-1)!.id });
  }

  return (
    <AssistantRuntimeProvider runtime={runtime}>
      <Chat act={act}>
        <Footer />
      </Chat>
    </AssistantRuntimeProvider>
  );
}

/** This runtime starts no run until every interrupt has its answer, so they take the composer's place. */
function Footer() {
  const interrupts = useAgUiInterrupts();
  const submit = useAgUiSubmitInterruptResponses();
  if (!interrupts.length) return <Composer />;
  // It rejects if the run fails, which the reply shows already.
  const answer = (approved: boolean) =>
    submit(
      interrupts.map(({ id }) => ({ interruptId: id, status: "resolved", payload: { approved } })),
    ).catch(() => {});
  return <Approval answer={answer} />;
}
