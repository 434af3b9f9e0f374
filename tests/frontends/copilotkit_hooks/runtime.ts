/** CopilotKit's runtime at /stock with its own runner, at /graph with ours, and at /users with sign-in. */
import { createServer } from "node:http";
import { LangGraphHttpAgent } from "@copilotkit/runtime/langgraph";
import { CopilotRuntime, InMemoryAgentRunner } from "@copilotkit/runtime/v2";
import { createCopilotNodeListener } from "@copilotkit/runtime/v2/node";
import { GraphRunner } from "agui-langgraph/copilotkit";

const site = new URL(process.env.SITE_URL!);
const agents = { default: new LangGraphHttpAgent({ url: new URL("agent/", site).href }) };
const identifyUser = ({ headers }: Request) => ({ id: headers.get("authorization") ?? "", name: "Someone" });
const runtimes = {
  "/stock": new CopilotRuntime({ agents, runner: new InMemoryAgentRunner(), a2ui: {} }),
  "/graph": new CopilotRuntime({ agents, runner: new GraphRunner(agents), a2ui: {} }),
  "/users": new CopilotRuntime({
    agents,
    runner: new GraphRunner(agents, { authenticated: true }),
    identifyUser,
  }),
};
const listeners = new Map(
  Object.entries(runtimes).map(([path, runtime]) => [
    path,
    createCopilotNodeListener({ runtime, mode: "single-route", cors: { origin: site.origin } }),
  ]),
);

createServer((request, response) =>
  listeners.get(request.url!.match(/^\/\w+/)![0])!(request, response),
).listen(Number(process.env.PORT), "127.0.0.1", () => console.log("Listening"));
