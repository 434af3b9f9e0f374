import type { Client } from "agui-langgraph";
import { createContext, useContext } from "react";

/** Makes a call on the client and shows why, if it is refused. Resolves to whether it went through. */
export type Attempt = (call: (client: Client) => Promise<void>) => Promise<boolean>;

export const AttemptContext = createContext<Attempt>(async () => false);
export const useAttempt = () => useContext(AttemptContext);
