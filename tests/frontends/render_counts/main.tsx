/** Notes the text of each message that React renders, for test_react.py. */
import { Client, type Entry } from "agui-langgraph";
import { useThread } from "agui-langgraph/react";
import { memo } from "react";
import { createRoot } from "react-dom/client";

const client = new Client("/agent/");
const rendered: string[] = [];
Object.assign(window, { client, rendered });

const EntryView = memo(({ entry }: { entry: Entry }) => {
  rendered.push(entry.message.content);
  return <p>{entry.message.content}</p>;
});

function Chat() {
  const lanes = useThread(client).turns.flatMap(({ rows }) => rows.flatMap((row) => row.lanes));
  return lanes.flatMap(({ entries }) => entries.map((entry) => <EntryView key={entry.id} entry={entry} />));
}

createRoot(document.getElementById("root")!).render(<Chat />);
