/** The React example's chat, on a stand-in server, for benchmarks/react.py. */
import { Client } from "agui-langgraph";
import { flushSync } from "react-dom";
import { createRoot } from "react-dom/client";
import { Chat } from "../../examples/frontends/react/chat";
import "../../examples/frontends/react/style.css";

const SENTENCE = "The quick brown fox jumps over the lazy dog. ";

/** A question, a tool call with its result, and an answer. */
function turn(n: number) {
  const call = {
    id: `c${n}`,
    type: "function",
    function: { name: "search", arguments: '{"query":"foxes"}' },
  };
  return [
    { id: `u${n}`, role: "user", content: SENTENCE },
    { id: `a${n}`, role: "assistant", name: "writer", content: "", toolCalls: [call] },
    { id: `r${n}`, role: "tool", toolCallId: call.id, content: SENTENCE },
    { id: `b${n}`, role: "assistant", name: "writer", content: SENTENCE.repeat(8) },
  ];
}

/** For each token, the milliseconds to apply it, build the snapshot, render and commit. */
async function measure(turns: number, tokens: number) {
  const history = {
    messages: Array.from({ length: turns }, (_, n) => turn(n)).flat(),
    state: { _agui: "" },
    interrupts: [],
  };
  let stream!: ReadableStreamDefaultController;
  let seq = 0;
  const push = (event: object) =>
    stream.enqueue(new TextEncoder().encode(`id: ${++seq}\ndata: ${JSON.stringify(event)}\n\n`));
  const events = new Response(new ReadableStream({ start: (controller) => void (stream = controller) }));
  const client = new Client("/", {
    fetch: async (_, init) => (init?.body ? events : Response.json(history)),
  });
  await client.load();

  // Listeners are called in order, so these two enclose the one of useThread.
  let began = 0;
  let report = (_ms: number) => {};
  client.subscribe(() => (began = performance.now()));
  flushSync(() => createRoot(document.getElementById("root")!).render(<Chat client={client} />));
  client.subscribe(({ applyMs }) => {
    flushSync(() => {});
    report(applyMs + performance.now() - began);
  });

  void client.send("Go");
  push({ type: "RUN_STARTED" });
  push({ type: "TEXT_MESSAGE_START", messageId: "m", name: "writer" });
  const times: number[] = [];
  while (times.length < tokens) {
    push({ type: "TEXT_MESSAGE_CONTENT", messageId: "m", delta: "word " });
    times.push(await new Promise((resolve) => (report = resolve)));
  }
  if (!document.body.textContent.includes("word ".repeat(tokens)))
    throw new Error("The tokens were not drawn.");
  return times;
}

Object.assign(window, { measure });
