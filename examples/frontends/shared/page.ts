import type { ReactNode } from "react";
import { createRoot } from "react-dom/client";
import "./style.css";

export const root = document.getElementById("root")!;
export const query = new URLSearchParams(location.search);

// The thread's id is kept in the address, so that a reload or a second tab opens the same thread.
export const threadId = query.get("thread") ?? crypto.randomUUID();
query.set("thread", threadId);
history.replaceState(null, "", `?${query}`);

export function show(app: ReactNode) {
  createRoot(root).render(app);
}
