// Runs the browser client, and the stock HttpAgent with its fetch wrapper, for tests/web/test_client.py.
import { format } from "node:util";
import { Client, resumableFetch } from "../../agui_langgraph/web/client/index.js";
import { answer } from "./commands.mjs";
import { seeded, sse, streamed } from "./web-support.mjs";

const RETRY = { firstDelayMs: 2, maxDelayMs: 20 };
const QUESTION = { id: "u1", role: "user", content: "hi" };
const warnings = [];
const running = new Map();
console.warn = console.error = (...args) => warnings.push(format(...args));

async function runStock({ url, version = "latest", threadId = "t1" }, fetch) {
  const { HttpAgent } = await import(`agui-${version}`);
  const agent = new HttpAgent({
    url,
    threadId,
    initialMessages: [QUESTION],
    fetch: resumableFetch({ ...RETRY, fetch }),
  });
  const result = { events: [], endedCalls: {}, error: null };
  running.set(url, () => agent.abortRun());
  const subscriber = {
    onEvent: ({ event }) => void result.events.push(structuredClone(event)),
    onToolCallEndEvent: ({ event, toolCallArgs }) =>
      void (result.endedCalls[event.toolCallId] = toolCallArgs),
  };
  await agent.runAgent({ runId: "r1" }, subscriber).catch(({ message, status, payload }) => {
    result.error = { message, status, payload };
  });
  return { ...result, messages: agent.messages, state: agent.state, warnings: warnings.splice(0) };
}

async function runOwn({ url, threadId = "t1", input, steps = [["send", "hi"]] }, fetch) {
  const client = new Client(url, { ...RETRY, threadId, input, fetch });
  for (const [method, ...args] of steps) await client[method](...args);
  const { messages, state, status, pendingToolCallIds } = client.thread;
  return { messages, state, status, pendingToolCallIds, warnings: [] };
}

const run = (options, fetch) => (options.version === "own" ? runOwn : runStock)(options, fetch);

/** A fetch whose streams each break after a random number of bytes. */
function breaking(seed) {
  const random = seeded(seed);
  const broken = async (url, init) => {
    const response = await fetch(url, init);
    // More each time, or a large event would never get through.
    let left = random(1500 + 50 * broken.cuts);
    const cutter = new TransformStream({
      transform(chunk, controller) {
        controller.enqueue(chunk.subarray(0, left));
        if ((left -= chunk.length) > 0) return;
        broken.cuts += 1;
        controller.terminate();
      },
    });
    return new Response(response.body.pipeThrough(cutter), response);
  };
  return Object.assign(broken, { cuts: 0 });
}

const commands = {
  run,
  abort: ({ url }) => running.get(url)(),

  async runWithCuts(options) {
    const fetch = breaking(options.seed);
    return { ...(await run(options, fetch)), cuts: fetch.cuts };
  },

  /** Answers each request with the next list of frames, under the id of the run that asks. */
  runCanned({ responses, ...options }) {
    let runId;
    return run({ ...options, url: "http://localhost/" }, async (_, { body }) => {
      runId ??= JSON.parse(body).runId;
      const frames = responses
        .shift()
        .map(([seq, event]) => [seq, event.runId ? { ...event, runId } : event]);
      return streamed([sse(frames)]);
    });
  },
};

answer(commands);
