import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import {
  ExactNumber,
  parseJson,
  parseResponse,
  stringifyJson,
} from "../../agui_langgraph/web/client/json.js";
import { applyPatch } from "../../agui_langgraph/web/client/patch.js";
import { ThreadModel } from "../../agui_langgraph/web/client/thread.js";

function deepFreeze(value) {
  if (typeof value === "object" && value) Object.values(Object.freeze(value)).forEach(deepFreeze);
  return value;
}

const started = (messageId, fields) => ({ type: "TEXT_MESSAGE_START", messageId, ...fields });
const token = (messageId, delta) => ({ type: "TEXT_MESSAGE_CONTENT", messageId, delta });
const lanesOf = ({ turns }) =>
  turns.at(-1).rows.map(({ lanes }) => lanes.map(({ entries }) => entries.map(({ id }) => id)));

function threadAfter(events) {
  const thread = new ThreadModel();
  const messages = ["user", "assistant", "user"].map((role, n) => ({ id: `old${n}`, role, content: role }));
  thread.show({ messages, state: { list: [1], other: {}, _agui: "b" }, interrupts: [] });
  for (const event of [{ type: "RUN_STARTED", runId: "r" }, ...events]) {
    deepFreeze(thread.snapshot);
    thread.apply(deepFreeze(event));
  }
  return thread;
}

test("a snapshot never changes, and the next shares all that did not", () => {
  const thread = threadAfter([
    started("a", { name: "left" }),
    started("b", { name: "right" }),
    { type: "TOOL_CALL_START", toolCallId: "c", toolCallName: "add", parentMessageId: "b" },
    { type: "TOOL_CALL_ARGS", toolCallId: "c", delta: "{}" },
    { type: "ACTIVITY_SNAPSHOT", messageId: "t", activityType: "table", content: { rows: [[1]] } },
  ]);
  const before = deepFreeze(thread.snapshot);
  assert.equal(thread.snapshot, before);

  thread.apply(token("a", "Hi"));
  const after = thread.snapshot;
  const [[, oldLeft, oldRight], [, left, right]] = [before, after].map(({ turns }) => turns[1].rows[0].lanes);
  assert.deepEqual(
    [oldLeft, left].map(({ entries }) => entries[0].message.content),
    ["", "Hi"],
  );
  assert.equal(right, oldRight);
  assert.equal(after.turns[0], before.turns[0]);
  assert.equal(after.agents.get("right"), before.agents.get("right"));
  assert.equal(after.state, before.state);

  const { rows } = thread.entry("t").message.content;
  thread.apply({
    type: "ACTIVITY_DELTA",
    messageId: "t",
    patch: [{ op: "add", path: "/rows/-", value: [2] }],
  });
  thread.apply({ type: "STATE_DELTA", delta: [{ op: "add", path: "/list/-", value: 2 }] });
  assert.deepEqual(thread.entry("t").message.content.rows, [[1], [2]]);
  assert.equal(thread.entry("t").message.content.rows[0], rows[0]);
  assert.deepEqual(thread.snapshot.state, { list: [1, 2], other: {} });
  assert.equal(thread.snapshot.state.other, before.state.other);
  assert.equal(thread.snapshot.turns[1].rows[0].lanes[2], right);
});

test("a snapshot of the same messages and state changes nothing", () => {
  const thread = threadAfter([started("a"), token("a", "Hi")]);
  const before = thread.snapshot;
  thread.apply({ type: "MESSAGES_SNAPSHOT", messages: structuredClone(before.messages) });
  thread.apply({ type: "STATE_SNAPSHOT", snapshot: { ...structuredClone(before.state), _agui: "next" } });
  assert.equal(thread.snapshot, before);
});

test("runs of one subgraph at the same time get a lane each, and stay apart in a history", () => {
  const worker = (subagentRunId) => ({ type: "SUBAGENT_STARTED", subagentRunId, name: "worker" });
  const says = (id, subagentRunId) => started(id, { subagentRunId, name: "worker" });
  const thread = threadAfter([worker("x"), worker("y"), says("x1", "x"), says("y1", "y"), says("y2", "y")]);
  thread.apply({
    type: "STEP_STARTED",
    stepName: "search",
    subagentRunId: "y",
    metadata: { agentId: "worker" },
  });
  assert.deepEqual(lanesOf(thread.snapshot), [[["x1"], ["y1", "y2"]]]);
  assert.deepEqual(thread.snapshot.steps, [{ name: "search", subagentRunId: "y", path: ["worker"] }]);

  const elsewhere = new ThreadModel();
  elsewhere.show({ messages: thread.messages, state: {}, interrupts: [] });
  assert.deepEqual(lanesOf(elsewhere.snapshot), [[["x1"]], [["y1", "y2"]]]);
});

test("a retried reply leaves a trace, and a router's working text none", () => {
  const takenBack = (messageId, reason) => [
    started(messageId),
    { type: "CUSTOM", name: "agui.rollback", value: { messageId, reason } },
    { type: "ACTIVITY_SNAPSHOT", messageId, activityType: "agui.removed", content: {} },
  ];
  const thread = threadAfter([...takenBack("a", "working"), ...takenBack("b", "retried")]);
  assert.deepEqual(
    [thread.entry("a"), thread.entry("b").kind, thread.entry("b").reason],
    [undefined, "rollback", "retried"],
  );
});

test("a late result goes after its call, as in other clients", () => {
  const call = (toolCallId) => ({
    type: "TOOL_CALL_START",
    toolCallId,
    toolCallName: "f",
    parentMessageId: "a",
  });
  const result = (messageId, toolCallId) => ({
    type: "TOOL_CALL_RESULT",
    messageId,
    toolCallId,
    content: "",
  });
  const thread = threadAfter([
    started("a"),
    call("c"),
    call("d"),
    started("b"),
    result("r", "d"),
    result("s", "c"),
  ]);
  assert.deepEqual(
    thread.messages.slice(3).map(({ id }) => id),
    ["a", "r", "s", "b"],
  );
});

test("numbers keep their digits", () => {
  const text = String.raw`{"id":1234567890123456789,"v":[1.10,1.0,-0,1e3,0.5,7],"s":"\\\" 1.10 \u0031","1.10":null}`;
  assert.equal(stringifyJson(parseJson(text)), text.replace("\\u0031", "1"));
  assert.deepEqual(parseJson(text).v.slice(-2), [0.5, 7]);
  assert.deepEqual(parseResponse(text).id, new ExactNumber("1234567890123456789"));
  assert.deepEqual(parseResponse("[1.0,0.30000000000000004,9007199254740991]"), [1, 0.1 + 0.2, 2 ** 53 - 1]);
  assert.equal(stringifyJson({ n: 2n ** 64n }), '{"n":18446744073709551616}');
  assert.throws(() => parseJson("007"), SyntaxError);
  assert.throws(() => new ExactNumber('1,"x":2'), SyntaxError);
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

test("a patch leaves its document as it was, and a copy is its own", () => {
  const patched = applyPatch(deepFreeze({ a: { list: [] } }), [
    { op: "add", path: "/a/list/-", value: 1 },
    { op: "copy", from: "/a", path: "/b" },
    { op: "add", path: "/b/list/-", value: 2 },
  ]);
  assert.deepEqual(patched, { a: { list: [1] }, b: { list: [1, 2] } });
});

// The server's fold, and that of @ag-ui/client, are held to the same cases.
const FOLDS = JSON.parse(readFileSync(new URL("../protocol/folds.json", import.meta.url), "utf8"));
for (const { name, messages = [], state = {}, events, expected } of FOLDS) {
  test(`fold: ${name}`, () => {
    const thread = new ThreadModel();
    thread.show(deepFreeze({ messages, state, interrupts: [] }));
    for (const event of events) thread.apply(deepFreeze(event));
    assert.deepEqual(thread.snapshot.messages, expected.messages);
    assert.deepEqual(thread.snapshot.state, expected.state ?? state);
  });
}

test("marking a finished message as inner does not put it beside one that is streaming", () => {
  const model = new ThreadModel();
  const start = (messageId, metadata) => ({ type: "TEXT_MESSAGE_START", messageId, metadata });
  const end = (messageId) => ({ type: "TEXT_MESSAGE_END", messageId });
  for (const event of [start("a"), end("a"), start("b"), start("a", { inner: true }), end("a")]) {
    model.apply(event);
  }
  assert.equal(model.transcript.messages.get("a").metadata.inner, true);
  assert.equal(model.work.waves.size, 0);
});
