import type { Client, Thread } from "agui-langgraph";
import { useThread } from "agui-langgraph/react";
import { useCallback, useState } from "react";
import { type Attempt, AttemptContext, useAttempt } from "./actions";
import { Approvals } from "./approvals";
import { TurnView } from "./turn";

export function Chat({ client }: { client: Client }) {
  const thread = useThread(client);
  const [refusal, setRefusal] = useState("");
  const attempt: Attempt = useCallback(
    async (call) => {
      setRefusal("");
      try {
        await call(client);
        return true;
      } catch (error) {
        setRefusal((error as Error).message);
        return false;
      }
    },
    [client],
  );

  return (
    <AttemptContext value={attempt}>
      <main data-status={thread.status}>
        <div className="scroller">
          <div>
            {thread.hasEarlier && (
              <button onClick={() => attempt(() => client.loadEarlier())}>Show earlier</button>
            )}
            {thread.turns.map((turn) => (
              <TurnView key={turn.id} turn={turn} />
            ))}
            {thread.status === "waiting" && (
              <Approvals key={thread.interrupts[0].id} interrupts={thread.interrupts} client={client} />
            )}
          </div>
        </div>
        <p role="status">
          {describe(thread)}{" "}
          {thread.canRetry && <button onClick={() => attempt(() => client.retry())}>Retry</button>}
        </p>
        <p role="alert">{refusal}</p>
        <Composer running={thread.running} />
      </main>
    </AttemptContext>
  );
}

function Composer({ running }: { running: boolean }) {
  const attempt = useAttempt();
  const [text, setText] = useState("");

  async function send() {
    setText("");
    if (!(await attempt((client) => client.send(text)))) setText((typedSince) => text + typedSince);
  }

  // Stop has a place of its own, so that the second click of a double click on Send cannot hit it.
  return (
    <form className="composer" onSubmit={(event) => (event.preventDefault(), send())}>
      <input aria-label="Message" value={text} onChange={(event) => setText(event.target.value)} autoFocus />
      <button disabled={!text.trim()}>Send</button>
      <button type="button" disabled={!running} onClick={() => attempt((client) => client.stop())}>
        Stop
      </button>
    </form>
  );
}

function describe({ status, failure, connected }: Thread) {
  if (failure) return failure.message;
  if (status === "stopping") return "Stopping…";
  if (status === "running") return connected ? "Running…" : "Reconnecting…";
  return status === "stopped" ? "Stopped." : "";
}
