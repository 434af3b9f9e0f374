import type { Answer, Client, Interrupt } from "agui-langgraph";
import { useState } from "react";
import { useAttempt } from "./actions";

/** The demo's graph interrupts only to have a tool call approved. It goes on when each has an answer. */
export function Approvals({ interrupts, client }: { interrupts: readonly Interrupt[]; client: Client }) {
  const attempt = useAttempt();
  const [decisions, setDecisions] = useState<Record<string, boolean>>({});

  function decide(id: string, approved: boolean) {
    const decided = { ...decisions, [id]: approved };
    setDecisions(decided);
    if (!interrupts.every(({ id }) => id in decided)) return;
    const answers = interrupts.map(({ id }): Answer => ({
      interruptId: id,
      status: "resolved",
      payload: { approved: decided[id] },
    }));
    void attempt(() => client.resume(answers));
  }

  return interrupts.map(({ id, message, toolCallId = "" }) => {
    const call = client.entry(toolCallId)?.call?.function;
    return (
      <fieldset key={id}>
        <legend>{call ? `Run ${call.name}?` : message}</legend>
        <pre>{call?.arguments}</pre>
        <button aria-pressed={decisions[id] === true} onClick={() => decide(id, true)}>
          Approve
        </button>
        <button aria-pressed={decisions[id] === false} onClick={() => decide(id, false)}>
          Reject
        </button>
      </fieldset>
    );
  });
}
