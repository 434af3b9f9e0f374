/** One chat on either of assistant-ui's runtimes: AG-UI, or with ?runtime=ai-sdk the AI SDK's. */
import { query, show } from "../shared/page";

const { App } = await (query.get("runtime") === "ai-sdk" ? import("./ai-sdk") : import("./ag-ui"));
show(<App />);
