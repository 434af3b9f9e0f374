/**
 * @typedef {object} ServerOptions
 * @property {typeof fetch} [fetch]
 * @property {HeadersInit} [headers] Sent with every request.
 * @property {RequestCredentials} [credentials]
 */

/** The server answered with an error status. */
export class Refusal extends Error {
  /**
   * @param {Response} response
   * @param {{ code?: string, message?: string, retryable?: boolean }} body
   */
  constructor(response, body) {
    super(body.message ?? `The server answered ${response.status} ${response.statusText}.`);
    this.response = response;
    this.code = body.code ?? `http_${response.status}`;
    this.retryable = body.retryable ?? (response.status >= 500 || response.status === 429);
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
   * @param {RequestInit & { headers?: Record<string, string> }} [init]
   */
  async request(path, init = {}) {
    const { fetch = globalThis.fetch, credentials } = this.#options;
    const url = new URL(this.#url);
    if (path.length) {
      url.pathname = [url.pathname.replace(/\/$/, ""), ...path.map(encodeURIComponent)].join("/");
    }
    const headers = new Headers(this.#options.headers);
    for (const [name, value] of Object.entries(init.headers ?? {})) headers.set(name, value);
    if (init.method === "POST") headers.set("Content-Type", "application/json");

    const response = await fetch(url.href, { ...init, headers, credentials });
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
  async read(...path) {
    return (await this.request(path, { cache: "no-store" })).json();
  }
}
