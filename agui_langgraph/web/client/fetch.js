/** @import { AguiEvent, Delivery } from "./types.js" */
/** @import { RetryOptions } from "./backoff.js" */
import { RunConnection } from "./connection.js";
import { parseJson, stringifyJson } from "./json.js";
import { Refusal, Server } from "./server.js";
import { SnapshotSplicer } from "./splice.js";

/**
 * A `fetch` for the stock `HttpAgent`: a cut stream goes on where it broke off, and `abortRun()`
 * stops the run on the server.
 *
 * @param {RetryOptions & { fetch?: typeof fetch, credentials?: RequestCredentials }} [options]
 * @returns {(url: string, init: RequestInit) => Promise<Response>}
 */
export function resumableFetch(options = {}) {
  return async (url, { body, headers, signal, credentials }) => {
    signal?.throwIfAborted();
    const server = new Server(url, { credentials, ...options, headers });
    const connection = new RunConnection(server, parseJson(String(body)), options);
    const deliveries = connection.deliveries();
    const stop = () => void connection.cancel().then(() => connection.close());
    signal?.addEventListener("abort", stop, { once: true });

    const next = () => unlessAborted(deliveries.next(), signal);
    try {
      const stream = asStream((await next()).value ?? [], next, stop, signal);
      return new Response(stream, { headers: { "Content-Type": "text/event-stream" } });
    } catch (error) {
      if (error instanceof Refusal) return error.response;
      throw error;
    }
  };
}

/**
 * @param {Delivery[]} first
 * @param {() => Promise<IteratorResult<Delivery[], void>>} next
 * @param {() => void} stop
 * @param {AbortSignal | null | undefined} signal
 */
function asStream(first, next, stop, signal) {
  const splicer = new SnapshotSplicer();
  /** @param {Delivery[]} deliveries */
  const spliced = (deliveries) => encode(deliveries.flatMap(({ events }) => splicer.pass(events)));
  return new ReadableStream({
    start: (controller) => controller.enqueue(spliced(first)),
    async pull(controller) {
      try {
        const { value } = await next();
        if (value) return controller.enqueue(spliced(value));
      } catch (error) {
        if (signal?.aborted) throw error;
        const { message, code } = /** @type {Refusal} */ (error);
        controller.enqueue(encode([{ type: "RUN_ERROR", message, code }]));
      }
      controller.close();
    },
    cancel: () => (signal?.aborted ? undefined : stop()),
  });
}

/** @param {AguiEvent[]} events */
function encode(events) {
  return new TextEncoder().encode(events.map((e) => `data: ${stringifyJson(e)}\n\n`).join(""));
}

/**
 * @template T
 * @param {Promise<T>} pending
 * @param {AbortSignal | null | undefined} signal
 * @returns {Promise<T>}
 */
function unlessAborted(pending, signal) {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal?.reason);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    pending.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
  });
}
