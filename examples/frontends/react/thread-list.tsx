import type { Client, ThreadPage, ThreadSummary } from "agui-langgraph";
import { useThread } from "agui-langgraph/react";
import { useEffect, useState } from "react";

export function ThreadList({ client, onOpen }: { client: Client; onOpen: (threadId?: string) => void }) {
  const { status, turns } = useThread(client);
  const [{ threads, next }, setPage] = useState<ThreadPage>({ threads: [] });
  const [edits, setEdits] = useState(0);
  const [problem, setProblem] = useState("");
  const report = (error: Error) => setProblem(error.message);
  const hasReply = turns.some(({ rows }) => rows.length);

  useEffect(() => {
    let isCurrent = true;
    client.listThreads().then((page) => isCurrent && (setPage(page), setProblem("")), report);
    return () => void (isCurrent = false);
  }, [client, status, hasReply, edits]);

  async function showMore() {
    const page = await client.listThreads({ cursor: next });
    setPage({ ...page, threads: [...threads, ...page.threads] });
  }

  async function rename({ threadId, title }: ThreadSummary) {
    const renamed = prompt("Title", title);
    if (renamed) await client.renameThread(renamed, threadId);
    setEdits((count) => count + 1);
  }

  async function remove({ threadId, title }: ThreadSummary) {
    if (!confirm(`Delete “${title}”?`)) return;
    await client.deleteThread(threadId);
    if (threadId === client.threadId) onOpen();
    setEdits((count) => count + 1);
  }

  return (
    <nav aria-label="Threads">
      <button onClick={() => onOpen()}>New thread</button>
      <ul>
        {threads.map((thread) => (
          <li key={thread.threadId} aria-current={thread.threadId === client.threadId}>
            <button
              className="title"
              onClick={() => thread.threadId !== client.threadId && onOpen(thread.threadId)}
            >
              {thread.title}
            </button>
            {thread.status !== "idle" && <small>{thread.status}</small>}
            <button aria-label="Rename" onClick={() => rename(thread).catch(report)}>
              ✎
            </button>
            <button aria-label="Delete" onClick={() => remove(thread).catch(report)}>
              ×
            </button>
          </li>
        ))}
      </ul>
      {next && <button onClick={() => showMore().catch(report)}>Show more</button>}
      <p role="alert">{problem}</p>
    </nav>
  );
}
