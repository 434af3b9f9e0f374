// Runs real HttpAgents for the Python tests. Usage: node agui_client.mjs PACKAGE
import { AsyncLocalStorage } from "node:async_hooks";
import { setTimeout } from "node:timers/promises";
import { format } from "node:util";
import { answer } from "./commands.mjs";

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
  let onAbort;
  const aborted = new Promise((resolve) => (onAbort = resolve));
  let isAborted = false;
  const subscriber = {
    onEvent({ event }) {
      turn.events.push(structuredClone(event));
      let text = "";
      if (event.type === "TEXT_MESSAGE_CONTENT") {
        text = turn.liveText[event.messageId] = (turn.liveText[event.messageId] ?? "") + event.delta;
      }
      if (abortAfter && (event.type === abortAfter || text.includes(abortAfter))) {
        isAborted = true;
        agent.abortRun();
        onAbort();
      }
    },
  };
  try {
    const running = currentWarnings.run(turn.warnings, () => agent.runAgent(parameters, subscriber));
    // If the stream's end is already on its way, an aborted run may never settle, or trip over its own abort.
    await Promise.race([running, aborted.then(() => setTimeout(2000))]);
  } catch (error) {
    if (isAborted) return { ...turn, messages: agent.messages, state: agent.state };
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

answer(commands);
