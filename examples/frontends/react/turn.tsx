/** What did not change keeps its identity in the thread, so with `memo` a token renders only its own message. */
import type { ContentPart, Entry, Fork, Lane, Message, Row, Turn } from "agui-langgraph";
import { memo, useState } from "react";
import { useAttempt } from "./actions";
import { Widget } from "./widgets";

export const TurnView = memo(({ turn }: { turn: Turn }) => (
  <article>
    {turn.user && <Question message={turn.user} fork={turn.fork} />}
    <Rows rows={turn.rows} />
  </article>
));

const Question = memo(({ message, fork }: { message: Message; fork?: Fork }) => {
  const attempt = useAttempt();
  const [isEditing, setEditing] = useState(false);

  function save(form: HTMLFormElement) {
    const text = String(new FormData(form).get("text"));
    setEditing(false);
    void attempt((client) => client.edit(message.id, text));
  }

  if (isEditing) {
    return (
      <form className="question" onSubmit={(event) => (event.preventDefault(), save(event.currentTarget))}>
        <input name="text" aria-label="Edit message" defaultValue={textOf(message)} autoFocus />
        <button>Save</button>
      </form>
    );
  }
  return (
    <div className="question">
      {fork && <Versions fork={fork} />}
      <button onClick={() => setEditing(true)}>Edit</button>
      <button onClick={() => attempt((client) => client.regenerate(message.id))}>Regenerate</button>
      <p>{textOf(message)}</p>
    </div>
  );
});

function Versions({ fork: { index, branches } }: { fork: Fork }) {
  const attempt = useAttempt();
  const arrow = (label: string, symbol: string, branch?: string) => (
    <button
      aria-label={label}
      disabled={!branch}
      onClick={() => attempt((client) => client.showBranch(branch!))}
    >
      {symbol}
    </button>
  );
  return (
    <span className="versions">
      {arrow("Previous version", "‹", branches[index - 1])} {index + 1} of {branches.length}{" "}
      {arrow("Next version", "›", branches[index + 1])}
    </span>
  );
}

/** A row has a lane for each agent that worked at that time. The user's approvals have one too, which is not drawn. */
const Rows = memo(({ rows }: { rows: readonly Row[] }) =>
  rows.map((row, index) => (
    <div key={index} className="abreast">
      {row.lanes.map((lane) => lane.agentId !== "user" && <LaneView key={lane.key} lane={lane} />)}
    </div>
  )),
);

const LaneView = memo(({ lane }: { lane: Lane }) => (
  <section aria-label={lane.agentId} aria-busy={lane.working}>
    <h2>
      {lane.agentId} <small>{lane.phase}</small>
    </h2>
    <Entries entries={lane.entries} />
  </section>
));

const Entries = ({ entries }: { entries: readonly Entry[] }) =>
  entries.map((entry) => <EntryView key={entry.id} entry={entry} />);

const EntryView = memo(({ entry }: { entry: Entry }) => {
  const { kind, message, call, result, progress, children } = entry;
  if (kind === "rollback") return <small>Taken back: {entry.reason}</small>;
  if (kind === "reasoning") return <p className="reasoning">{textOf(message)}</p>;
  if (kind === "text") {
    // The calls of one message run at once, and so do the agents inside them.
    return (
      <>
        {message.content && <p className="reply">{textOf(message)}</p>}
        <div className="abreast">
          <Entries entries={children} />
        </div>
      </>
    );
  }
  return (
    <div className={kind}>
      {call ? (
        <details>
          <summary>
            <code>{call.function.name}</code>{" "}
            {result ? (result.metadata?.status ?? "done") : progress?.message}
          </summary>
          <pre>{call.function.arguments}</pre>
          <pre>{result && textOf(result)}</pre>
        </details>
      ) : (
        <Widget message={message} />
      )}
      <Rows rows={entry.rows} />
      <Entries entries={children} />
    </div>
  );
});

function textOf({ content = "" }: Message): string {
  return typeof content === "string" ? content : content.map((part: ContentPart) => part.text ?? "").join("");
}
