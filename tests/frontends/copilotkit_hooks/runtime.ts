/** CopilotKit's runtime twice: at /stock with its own runner, and at /graph with ours. */
import { createServer } from "node:http";
import { LangGraphHttpAgent } from "@copilotkit/runtime/langgraph";
import { CopilotRuntime, InMemoryAgentRunner } from "@copilotkit/runtime/v2";
import { createCopilotNodeListener } from "@copilotkit/runtime/v2/node";
import { GraphRunner } from "agui-langgraph/copilotkit";

const site = new URL(process.env.SITE_URL!);
const agents = { default: new LangGraphHttpAgent({ url: new URL("agent/", site).href }) };
const [stock, graph] = [new InMemoryAgentRunner(), new GraphRunner(agents)].map((runner) =>
  createCopilotNodeListener({
    runtime: new CopilotRuntime({ agents, runner, a2ui: {} }),
    mode: "single-route",
    cors: { origin: site.origin },
  }),
);

createServer((request, response) =>
  (request.url!.startsWith("/stock") ? stock : graph)(request, response),
).listen(Number(process.env.PORT), "127.0.0.1", () => console.log("Listening"));
