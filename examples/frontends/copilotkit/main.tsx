import {
  CopilotChat,
  CopilotKitProvider,
  type ReactActivityMessageRenderer,
  useAgent,
  useCopilotKit,
  useDefaultRenderTool,
  useInterrupt,
} from "@copilotkit/react-core/v2";
import "@copilotkit/react-core/v2/styles.css";
import { useState } from "react";
import { z } from "zod";
import { type Action, Approval, Component, Tool } from "../shared/components";
import { root, show, threadId } from "../shared/page";

// A component of the graph arrives as an activity message.
const components: ReactActivityMessageRenderer<unknown>[] = [
  {
    activityType: "*",
    content: z.unknown(),
    render: function Activity({ activityType, content, message }) {
      const { agent } = useAgent({ updates: [] });
      const { copilotkit } = useCopilotKit();
      const act = (action: Action) =>
        copilotkit.runAgent({ agent, forwardedProps: { action: { ...action, componentId: message.id } } });
      return <Component type={activityType} props={content} act={act} />;
    },
  },
];

function Chat() {
  const { agent } = useAgent({ updates: [] });
  const { copilotkit } = useCopilotKit();
  const [error, setError] = useState("");

  useDefaultRenderTool({ render: ({ name, status }) => <Tool name={name} done={status === "complete"} /> });
  useInterrupt({ render: ({ resolve }) => <Approval answer={(approved) => resolve({ approved })} /> });

  /** A transcript that ends on a user message asks for a new answer to it. */
  function regenerate(reply: { id: string }) {
    const before = agent.messages.slice(
      0,
      agent.messages.findIndex(({ id }) => id === reply.id),
    );
    agent.setMessages(before.slice(0, before.findLastIndex(({ role }) => role === "user") + 1));
    void copilotkit.runAgent({ agent });
  }

  return (
    <>
      {error && (
        <p role="alert" onClick={() => setError("")}>
          {error}
        </p>
      )}
      <CopilotChat
        threadId={threadId}
        messageView={{ assistantMessage: { onRegenerate: regenerate } }}
        onError={(event) => setError("error" in event ? event.error.message : "")}
      />
    </>
  );
}

show(
  <CopilotKitProvider
    runtimeUrl={root.dataset.runtimeUrl}
    renderActivityMessages={components}
    enableInspector={false}
  >
    <Chat />
  </CopilotKitProvider>,
);
