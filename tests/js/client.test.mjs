import assert from "node:assert/strict";
import { test } from "node:test";
import { Client, Recorder } from "../../agui_langgraph/web/client/index.js";
import { ThreadModel } from "../../agui_langgraph/web/client/thread.js";
import { applyPatch } from "../../agui_langgraph/web/client/patch.js";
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
    frames ??= runOf(JSON.parse(body));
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

test("patches follow RFC 6902", () => {
  const patched = applyPatch({ list: [1, 2], "a/b": { "~": 1 }, gone: 0 }, [
    { op: "add", path: "/list/-", value: 3 },
    { op: "add", path: "/list/0", value: 0 },
    { op: "remove", path: "/list/1" },
    { op: "replace", path: "/a~1b/~0", value: 2 },
    { op: "copy", from: "/list", path: "/twin" },
    { op: "move", from: "/gone", path: "/list/3" },
  ]);
  assert.deepEqual(patched, { list: [0, 2, 3, 0], "a/b": { "~": 2 }, twin: [0, 2, 3] });
  assert.deepEqual(applyPatch({}, [{ op: "replace", path: "", value: [1] }]), [1]);
});

test("a patch cannot leave its document", () => {
  for (const path of ["/__proto__/x", "/constructor/prototype/x", "/list/length", "/list/9"]) {
    assert.throws(() => applyPatch({ list: [] }, [{ op: "add", path, value: 1 }]), /does not exist/);
  }
  assert.equal(applyPatch({}, [{ op: "add", path: "/__proto__", value: { x: 1 } }]).x, undefined);
  assert.equal({}.x, undefined);
});

test("a patch that does not fit fails its own component only", () => {
  const thread = new ThreadModel();
  for (const messageId of ["a", "b"]) {
    thread.apply({ type: "ACTIVITY_SNAPSHOT", messageId, activityType: "table", content: { rows: [] } });
  }
  thread.apply({ type: "ACTIVITY_DELTA", messageId: "a", patch: [{ op: "add", path: "/no/-", value: 1 }] });
  thread.apply({ type: "ACTIVITY_DELTA", messageId: "b", patch: [{ op: "add", path: "/rows/-", value: 1 }] });
  assert.deepEqual(
    thread.messages.map(({ metadata, content }) => [metadata?.status, content.rows]),
    [
      ["failed", []],
      [undefined, [1]],
    ],
  );
});
