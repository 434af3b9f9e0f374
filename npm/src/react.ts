import { useCallback, useSyncExternalStore } from "react";
import type { Client } from "../../agui_langgraph/web/client/index.js";

/**
 * The client's thread, which renders the component again when it changes, at most once a frame.
 *
 * Turns, lanes and entries that did not change keep their identity. Wrap the components that draw
 * them in `memo`, and a token renders only its own message.
 */
export function useThread(client: Client): Client["thread"] {
  const subscribe = useCallback((onChange: () => void) => client.subscribe(onChange), [client]);
  const read = () => client.thread;
  return useSyncExternalStore(subscribe, read, read);
}
