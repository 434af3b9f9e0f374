// What the tests of the browser client share.

/** A seeded generator of integers below `limit`. */
export function seeded(seed) {
  return (limit) => (seed = (seed * 48271) % 2147483647) % limit;
}

/** SSE for `[seq, event]` pairs. A null `seq` gives a frame with no id. */
export function sse(frames) {
  return frames
    .map(([seq, event]) => `${seq ? `id: ${seq}\n` : ""}data: ${JSON.stringify(event)}\n\n`)
    .join("");
}

/** A response that sends these chunks and then ends, breaks or goes silent. */
export function streamed(chunks, { then = "end", signal } = {}) {
  const pending = [...chunks];
  const body = new ReadableStream(
    {
      start: (controller) => signal?.addEventListener("abort", () => controller.error(signal.reason)),
      pull(controller) {
        if (pending.length) controller.enqueue(Buffer.from(pending.shift()));
        else if (then === "end") controller.close();
        else if (then === "break") controller.error(new TypeError("terminated"));
      },
    },
    { highWaterMark: 0 },
  );
  return new Response(body, { headers: { "Content-Type": "text/event-stream" } });
}
