/** A page as users of ag-ui-langgraph have them, on CopilotKit's older provider and interrupt hook. */
import { CopilotKit, useLangGraphInterrupt } from "@copilotkit/react-core";
import { CopilotChat, useAgent, useConfigureSuggestions, useCopilotKit } from "@copilotkit/react-core/v2";
import "@copilotkit/react-core/v2/styles.css";
import { useState } from "react";
import { query, root, show, threadId } from "../../../examples/frontends/shared/page";

function Page() {
  const { agent, isReady } = useAgent();
  const { copilotkit } = useCopilotKit();
  const [error, setError] = useState("");

  useConfigureSuggestions(query.has("suggest") ? { instructions: "Suggest a question." } : null);
  useLangGraphInterrupt<{ steps: string[] }>({
    render: ({ event, resolve }) => (
      <button onClick={() => resolve(event.value.steps.join(" then "))}>
        Do {event.value.steps.length} steps
      </button>
    ),
  });

  if (!isReady) return null;
  return (
    <>
      <output aria-label="Progress">{agent.state.progress ?? "none"}</output>
      <p role="alert">{error}</p>
      <button onClick={() => copilotkit.runAgent({ agent, forwardedProps: { intent: "send" } })}>
        Go on
      </button>
      <CopilotChat
        threadId={threadId}
        onError={(event) => setError("error" in event ? event.error.message : "")}
      />
    </>
  );
}

const user = query.get("user");
show(
  <CopilotKit
    runtimeUrl={`${root.dataset.runtimeUrl}${query.get("runner") ?? "graph"}`}
    headers={user ? { Authorization: user } : {}}
    enableInspector={false}
    showDevConsole={false}
  >
    <Page />
  </CopilotKit>,
);
