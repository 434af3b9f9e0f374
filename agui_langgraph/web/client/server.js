import { parseResponse, stringifyJson } from "./json.js";

/**
 * @typedef {object} ServerOptions
 * @property {typeof fetch} [fetch]
 * @property {HeadersInit} [headers] Sent with every request.
 * @property {RequestCredentials} [credentials]
 */

/** @typedef {Record<string, string | number | null | undefined>} Query Empty values are left out. */

/** Something that the client could not do. */
export class ClientError extends Error {
  /** @type {string} */
  code;
  /** @type {boolean} Whether the same request may work later. */
  retryable;

  /**
   * @param {string} code
   * @param {string} message
   * @param {boolean} [retryable]
   */
  constructor(code, message, retryable = false) {
    super(message);
    this.code = code;
    this.retryable = retryable;
  }
}

/** The server answered with an error status. */
export class Refusal extends ClientError {
  /**
   * @param {Response} response
   * @param {{ code?: string, message?: string, retryable?: boolean, field?: string, detail?: unknown }} body
   */
  constructor(response, body) {
    const { status, statusText } = response;
    // FastAPI puts the text of an HTTPException in `detail`.
    const message = [body.message, body.detail].find((text) => typeof text === "string");
    super(
      body.code ?? `http_${status}`,
      message ?? `The server answered ${`${status} ${statusText}`.trim()}.`,
      body.retryable ?? (status >= 500 || status === 429),
    );
    this.response = response;
    this.field = body.field;
  }
}

/** The routes of one served graph. */
export class Server {
  #url;
  #options;

  /**
   * @param {string | URL} url Where the app is mounted. Its query goes with every request.
   * @param {ServerOptions} options
   */
  constructor(url, options) {
    this.#url = new URL(url, globalThis.location?.href);
    this.#options = options;
  }

  /**
   * @param {string[]} path
   * @param {RequestInit & { headers?: Record<string, string>, query?: Query }} [init]
   */
  async request(path, { query = {}, ...init } = {}) {
    const { fetch = globalThis.fetch, credentials } = this.#options;
    const url = new URL(this.#url);
    if (path.length) {
      url.pathname = [url.pathname.replace(/\/$/, ""), ...path.map(encodeURIComponent)].join("/");
    }
    for (const [name, value] of Object.entries(query)) {
      if (value !== undefined && value !== null) url.searchParams.set(name, String(value));
    }
    const headers = new Headers(this.#options.headers);
    for (const [name, value] of Object.entries(init.headers ?? {})) headers.set(name, value);
    if (init.method && init.method !== "GET") headers.set("Content-Type", "application/json");

    const response = await fetch(url.href, { ...init, headers, credentials }).catch((error) => {
      if (init.signal?.aborted) throw error;
      throw Object.assign(new ClientError("connection_lost", "The server could not be reached.", true), {
        cause: error,
      });
    });
    if (response.ok) return response;
    // A copy whose body outlives the request's signal.
    const copy = new Response(await response.text(), response);
    const body = await copy
      .clone()
      .json()
      .catch(() => null);
    throw new Refusal(copy, body ?? {});
  }

  /**
   * @param {...string} path
   * @returns {Promise<any>}
   */
  read(...path) {
    return this.call("GET", path);
  }

  /**
   * A request whose body and answer are JSON, if there are any.
   * @param {string} method
   * @param {string[]} path
   * @param {{ query?: Query, body?: object, signal?: AbortSignal }} [options]
   * @returns {Promise<any>}
   */
  async call(method, path, { body, ...options } = {}) {
    const response = await this.request(path, {
      ...options,
      method,
      body: stringifyJson(body),
      cache: "no-store",
    });
    const text = await response.text();
    if (text && !response.headers.get("Content-Type")?.includes("json")) throw wrongServer(response);
    return text ? parseResponse(text) : undefined;
  }
}

/**
 * A development server answers any unknown path with its page, and a sign-in proxy with its form.
 * @param {Response} response
 */
export function wrongServer({ url, headers }) {
  const message = `${url} answered with ${headers.get("Content-Type")}. Is the graph served at that address?`;
  return new ClientError("wrong_server", message);
}
