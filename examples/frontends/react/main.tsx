import { Client } from "agui-langgraph";
import { StrictMode, useEffect, useState } from "react";
import { createRoot } from "react-dom/client";
import { Chat } from "./chat";
import { ThreadList } from "./thread-list";
import "./style.css";

/** One client is one thread. Without an id, it begins a new one. */
const clientFor = (threadId?: string) =>
  new Client("/agent/", { threadId, pageSize: 30, storage: sessionStorage });

function App() {
  const [client, setClient] = useState(() =>
    clientFor(new URLSearchParams(location.search).get("thread") || undefined),
  );
  useEffect(() => {
    history.replaceState(null, "", `?thread=${encodeURIComponent(client.threadId)}`);
    return client.follow();
  }, [client]);

  return (
    <>
      <ThreadList client={client} onOpen={(threadId) => setClient(clientFor(threadId))} />
      <Chat key={client.threadId} client={client} />
    </>
  );
}

createRoot(document.getElementById("root")!).render(
  <StrictMode>
    <App />
  </StrictMode>,
);
