// Runs real HttpAgents for the Python tests. Usage: node agui_client.mjs PACKAGE
// Each line on stdin is a command, answered by one line on stdout with the same id.
import { AsyncLocalStorage } from "node:async_hooks";
import { createInterface } from "node:readline";
import { format } from "node:util";

const { HttpAgent } = await import(process.argv[2]);
const agents = new Map();

// Runs overlap, so each console line goes to the run that caused it.
const currentWarnings = new AsyncLocalStorage();
for (const level of ["debug", "log", "info", "warn", "error"]) {
  console[level] = (...args) => {
    const line = format(...args);
    const warnings = currentWarnings.getStore();
    if (warnings) warnings.push(line);
    else process.stderr.write(`${line}\n`);
  };
}

async function run({ client, url, threadId, headers, messages, state, parameters, abortAfter }) {
  if (!agents.has(client)) agents.set(client, new HttpAgent({ url, threadId }));
  const agent = Object.assign(agents.get(client), { url, headers, messages, state });
  const turn = { events: [], warnings: [], liveText: {}, error: null, request: null };

  agent.fetch = (target, init) => {
    turn.request = JSON.parse(init.body);
    return fetch(target, init);
  };
  const subscriber = {
    onEvent({ event }) {
      turn.events.push(structuredClone(event));
      let text = "";
      if (event.type === "TEXT_MESSAGE_CONTENT") {
        text = turn.liveText[event.messageId] = (turn.liveText[event.messageId] ?? "") + event.delta;
      }
      if (abortAfter && (event.type === abortAfter || text.includes(abortAfter))) agent.abortRun();
    },
  };
  try {
    await currentWarnings.run(turn.warnings, () => agent.runAgent(parameters, subscriber));
  } catch (error) {
    turn.error = { message: error.message, status: error.status ?? null, body: error.payload ?? null };
  }
  return { ...turn, messages: agent.messages, state: agent.state };
}

const commands = {
  run,
  abort: ({ client }) => agents.get(client)?.abortRun(),
  close({ client }) {
    agents.get(client)?.abortRun();
    agents.delete(client);
  },
};

// Aborting can reject a promise inside the client that nothing awaits; a browser would only log it.
process.on("unhandledRejection", (error) => {
  if (error?.name !== "AbortError") console.error("Unhandled rejection:", error);
});

createInterface({ input: process.stdin })
  .on("line", async (line) => {
    const { id, command, ...options } = JSON.parse(line);
    const result = (await commands[command](options)) ?? null;
    process.stdout.write(`${JSON.stringify({ id, result })}\n`);
  })
  .on("close", () => process.exit());
