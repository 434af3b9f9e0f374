import assert from "node:assert/strict";
import { test } from "node:test";
import { Client, Recorder } from "../../agui_langgraph/web/client/index.js";
import { seeded, sse, streamed } from "./web-support.mjs";

const WORDS = ["Grüße ", "世界 ", "🙂🙃 ", "line\u2028\n", "data: end"];

function runOf({ runId }) {
  const events = [
    { type: "RUN_STARTED", runId },
    { type: "TEXT_MESSAGE_START", messageId: "m", metadata: { agentId: "writer" } },
    ...WORDS.map((delta) => ({ type: "TEXT_MESSAGE_CONTENT", messageId: "m", delta })),
    { type: "TEXT_MESSAGE_END", messageId: "m" },
    { type: "RUN_FINISHED", runId, outcome: { type: "success" } },
  ];
  return events.map((event, index) => [index + 1, event]);
}

/** A client whose nth request is answered by the nth function; the last one answers the rest. */
function clientOf(answers, options = {}) {
  const requests = [];
  let frames;
  async function fetch(url, { body, headers, signal, method = "GET" }) {
    const after = Number(headers.get("Last-Event-ID"));
    requests.push({ method, path: new URL(url).pathname, after, body, at: performance.now() });
    if (body) frames ??= runOf(JSON.parse(body));
    return answers[Math.min(requests.length, answers.length) - 1]({ frames, after, signal });
  }
  const client = new Client("http://localhost/app", { fetch, firstDelayMs: 1, threadId: "t/1", ...options });
  return { client, requests, text: () => client.entry("m")?.message.content };
}

const tail = ({ frames, after }) => streamed([sse(frames.slice(after))]);
const cutAfter =
  (count) =>
  ({ frames }) =>
    streamed([sse(frames.slice(0, count))], { then: "break" });
const offline = () => Promise.reject(new TypeError("fetch failed"));

test("a stream that breaks at any byte loses and doubles nothing", async () => {
  const length = Buffer.byteLength(sse(runOf({ runId: "x".repeat(32) })));
  const random = seeded(7);
  await Promise.all(
    Array.from({ length }, async (_, cut) => {
      const first = ({ frames }) => {
        const bytes = Buffer.from(sse(frames)).subarray(0, cut);
        const split = random(cut + 1);
        return streamed([bytes.subarray(0, split), bytes.subarray(split)], {
          then: cut % 2 ? "break" : "end",
        });
      };
      const { client, text } = clientOf([first, tail]);
      await client.send("hi");
      assert.equal(text(), WORDS.join(""), `cut at ${cut}`);
      assert.equal(client.thread.status, "idle");
    }),
  );
});

test("bytes may come one at a time, with heartbeats and CRLF", async () => {
  const answer = ({ frames }) => {
    const bytes = Buffer.from(
      frames
        .map((frame) => `:\n\n${sse([frame])}`)
        .join("")
        .replaceAll("\n", "\r\n"),
    );
    return streamed([...bytes].map((byte) => [byte]));
  };
  const { client, text, requests } = clientOf([answer]);
  await client.send("hi");
  assert.equal(text(), WORDS.join(""));
  assert.equal(requests.length, 1);
});

test("events seen before are dropped", async () => {
  const { client, text } = clientOf([cutAfter(4), ({ frames }) => streamed([sse(frames)])]);
  await client.send("hi");
  assert.equal(text(), WORDS.join(""));
});

test("another run's events are dropped", async () => {
  const other = runOf({ runId: "other" }).map(([seq, event]) => [seq, { ...event, delta: "wrong" }]);
  const { client, text, requests } = clientOf([cutAfter(3), () => streamed([sse(other)]), tail]);
  await client.send("hi");
  assert.equal(text(), WORDS.join(""));
  assert.deepEqual(
    requests.map(({ after }) => after),
    [0, 3, 3],
  );
});

test("a gap is asked for again", async () => {
  const { client, text, requests } = clientOf([
    ({ frames }) => streamed([sse(frames.toSpliced(3, 1))]),
    tail,
  ]);
  await client.send("hi");
  assert.equal(text(), WORDS.join(""));
  assert.equal(requests[1].after, 3);
  assert.match(requests[1].path, /^\/app\/threads\/t%2F1\/runs\/\w+\/events$/);
});

test("a silent connection counts as cut", async () => {
  const stall = ({ frames, signal }) => streamed([sse(frames.slice(0, 3))], { then: "silence", signal });
  const { client, text } = clientOf([stall, tail], { silenceMs: 20 });
  await client.send("hi");
  assert.equal(text(), WORDS.join(""));
});

test("a POST that got no answer is repeated exactly, after waits that grow", async () => {
  const { client, text, requests } = clientOf([offline, offline, offline, offline, tail], {
    firstDelayMs: 8,
  });
  await client.send("hi");
  assert.equal(text(), WORDS.join(""));
  assert.equal(new Set(requests.map(({ method, body }) => method + body)).size, 1);
  assert.ok(requests[4].at - requests[3].at >= 30);
});

test("a proxy's 502 on the events route is retried", async () => {
  const { client, text } = clientOf([cutAfter(3), () => new Response("Bad Gateway", { status: 502 }), tail]);
  await client.send("hi");
  assert.equal(text(), WORDS.join(""));
});

for (const [code, answer] of [
  [
    "run_expired",
    () => Response.json({ code: "run_expired", message: "Gone.", retryable: false }, { status: 410 }),
  ],
  ["connection_lost", offline],
  ["connection_lost", ({ frames }) => streamed([sse(frames.slice(6))])],
]) {
  test(`${code} keeps what is shown`, async () => {
    const { client, text } = clientOf([cutAfter(4), answer], { giveUpMs: 30 });
    await client.send("hi");
    assert.equal(text(), WORDS[0] + WORDS[1]);
    assert.equal(client.thread.status, "interrupted");
    assert.equal(client.thread.failure.code, code);
    assert.equal(client.entry("m").streaming, false);
  });
}

test("a refusal leaves the thread as it was", async () => {
  const busy = () =>
    Response.json({ code: "thread_busy", message: "Busy.", retryable: true }, { status: 409 });
  const { client, text } = clientOf([tail, busy]);
  await client.send("hi");
  await assert.rejects(client.edit(client.thread.lastUserMessage.id, "changed"), { code: "thread_busy" });
  assert.deepEqual([client.thread.lastUserMessage.content, text()], ["hi", WORDS.join("")]);
  assert.equal(client.thread.status, "idle");
});

const numbered = (...events) => events.map((event, index) => [index + 1, event]);
const BOOKMARK = { type: "STATE_DELTA", delta: [{ op: "add", path: "/_agui", value: "b1" }] };
const SHUTDOWN = { type: "RUN_ERROR", code: "shutdown", message: "Restarting." };
const runWith =
  (...events) =>
  () =>
    streamed([sse(numbered({ type: "RUN_STARTED" }, ...events))]);
const refusal = (status, code) => () => Response.json({ code, message: code, retryable: true }, { status });

test("a stop waits for the POST, and is repeated until the server answers", async () => {
  let answerPost, stream;
  const slow = () => new Promise((resolve) => (answerPost = resolve));
  const cancelled = () => {
    stream.enqueue(Buffer.from(sse([[2, { type: "RUN_FINISHED", outcome: { type: "cancelled" } }]])));
    return Response.json({});
  };
  const { client, requests } = clientOf([slow, offline, refusal(502, "http_502"), cancelled]);
  const running = client.send("hi");
  const stopping = client.stop();
  await new Promise(setImmediate);
  assert.deepEqual([requests.length, client.thread.status], [1, "stopping"]);

  answerPost(new Response(new ReadableStream({ start: (controller) => (stream = controller) })));
  stream.enqueue(Buffer.from(sse([[1, { type: "RUN_STARTED" }]])));
  await Promise.all([running, stopping]);

  assert.deepEqual(
    requests.map(({ path }) => path.endsWith("cancel")),
    [false, true, true, true],
  );
  assert.equal(client.thread.status, "stopped");
});

test("a stop that never reaches the server does not claim to have stopped", async () => {
  const { client } = clientOf([cutAfter(3), offline], { giveUpMs: 30 });
  await Promise.all([client.send("hi"), client.stop()]);
  assert.deepEqual([client.thread.status, client.thread.failure.code], ["interrupted", "connection_lost"]);
});

test("a draining worker's 503 and a proxy's 502 are waited out, but no other refusal", async () => {
  const { client, text } = clientOf([
    refusal(503, "shutdown"),
    () => new Response("", { status: 502 }),
    tail,
  ]);
  await client.send("hi");
  assert.equal(text(), WORDS.join(""));
  const down = clientOf([refusal(503, "checkpointer_unavailable"), tail]);
  await assert.rejects(down.client.send("hi"), { code: "checkpointer_unavailable" });
});

test("a run that a deploy cut is carried on only from a checkpoint, and not for ever", async () => {
  const stored = clientOf([runWith(BOOKMARK, SHUTDOWN)], { maxDelayMs: 1 });
  const unstored = clientOf([runWith(SHUTDOWN)]);
  for (const { client } of [stored, unstored]) {
    await client.send("hi");
    assert.deepEqual([client.thread.status, client.thread.failure.code], ["failed", "shutdown"]);
  }
  const bodies = stored.requests.map(({ body }) => JSON.parse(body));
  assert.deepEqual(
    bodies.map(({ forwardedProps }) => forwardedProps.intent),
    ["send", ...Array(10).fill("retry")],
  );
  assert.equal(new Set(bodies.map(({ runId }) => runId)).size, 11);
  assert.equal(unstored.requests.length, 1);
});

test("a tab that only joined a run carries it on too, once a worker is up", async () => {
  const messages = [{ id: "u", role: "user", content: "hi" }];
  const history = (fields) => () =>
    Response.json({ messages, state: { _agui: "b" }, interrupts: [], ...fields });
  const { client, requests } = clientOf([
    history({ activeRun: { runId: "r" } }),
    runWith(SHUTDOWN),
    offline,
    history({ outcome: { type: "error", code: "shutdown" } }),
    runWith({ type: "RUN_FINISHED" }),
  ]);
  await client.load();
  assert.equal(JSON.parse(requests[4].body).forwardedProps.intent, "retry");
  assert.equal(client.thread.status, "idle");
});

test("a message that a deploy dropped from the queue is sent again", async () => {
  const dropped = runWith({ ...SHUTDOWN, code: "not_started" });
  const { client, requests } = clientOf([dropped, runWith({ type: "RUN_FINISHED" })]);
  await client.send("hi");
  const [first, second] = requests.map(({ body }) => JSON.parse(body));
  assert.deepEqual({ ...second, runId: first.runId }, first);
  assert.equal(client.thread.status, "idle");
});

test("a page in the place of the server is named as the cause", async () => {
  const fetch = async () => new Response("<!doctype html>", { headers: { "Content-Type": "text/html" } });
  const client = new Client("http://localhost/", { fetch });
  await assert.rejects(client.send("hi"), { code: "wrong_server" });
  await assert.rejects(client.load(), { code: "wrong_server" });
  assert.equal(client.thread.status, "unavailable");
});

test("a message sent while the thread loads waits for it", async () => {
  const history = {
    messages: [{ id: "u", role: "user", content: "old" }],
    state: { _agui: "b1" },
    interrupts: [],
  };
  const bodies = [];
  async function fetch(_, { body }) {
    if (!body) return Response.json(history);
    bodies.push(JSON.parse(body));
    return runWith({ type: "RUN_FINISHED" })();
  }
  const client = new Client("http://localhost/", { fetch });
  await Promise.all([client.load(), client.send("new")]);
  assert.deepEqual(
    client.thread.messages.map(({ content }) => content),
    ["old", "new"],
  );
  assert.deepEqual(bodies[0].state, history.state);
});

test("listeners hear once a frame, of everything since the last", async (t) => {
  const frames = [];
  globalThis.requestAnimationFrame = (callback) => frames.push(callback);
  t.after(() => delete globalThis.requestAnimationFrame);
  const { client } = clientOf([({ frames }) => streamed(frames.map((frame) => sse([frame])))]);
  const heard = [];
  client.subscribe((changes) => heard.push([...changes.ids]));
  await client.send("hi");
  assert.equal(frames.length, 1);
  frames[0]();
  assert.deepEqual(heard, [["m"]]);
  assert.deepEqual([...client.thread.agents.keys()], ["writer"]);
});

test("the recorder counts reconnects and records each event once", async () => {
  const recorder = new Recorder();
  const { client } = clientOf([cutAfter(4), offline, ({ frames }) => streamed([sse(frames)])], { recorder });
  await client.send("hi");
  const [header, start, ...rest] = recorder.toRecording().trimEnd().split("\n").map(JSON.parse);
  assert.deepEqual(header, { format: "agui-langgraph-recording", version: 1 });
  assert.deepEqual(
    start.input.messages.map(({ content }) => content),
    ["hi"],
  );
  assert.equal(rest.map(({ delta }) => delta ?? "").join(""), WORDS.join(""));
  assert.equal(recorder.runs[0].reconnects, 1);
});
