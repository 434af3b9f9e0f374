/** CopilotKit's runtime: a Node server between the page and the graph. */
import { createServer } from "node:http";
import { LangGraphHttpAgent } from "@copilotkit/runtime/langgraph";
import { CopilotRuntime } from "@copilotkit/runtime/v2";
import { createCopilotNodeListener } from "@copilotkit/runtime/v2/node";
import { GraphRunner } from "agui-langgraph/copilotkit";

const site = new URL(process.env.SITE_URL!);
const agents = { default: new LangGraphHttpAgent({ url: new URL("agent/", site).href }) };
const runtime = new CopilotRuntime({ agents, runner: new GraphRunner(agents) });

const listener = createCopilotNodeListener({ runtime, cors: { origin: site.origin } });
createServer(listener).listen(Number(process.env.PORT), "127.0.0.1", () => console.log("Listening"));
