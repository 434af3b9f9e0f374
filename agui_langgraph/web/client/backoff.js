/**
 * @typedef {object} RetryOptions
 * @property {number} [firstDelayMs] The first wait after a cut. It doubles with each failure.
 * @property {number} [maxDelayMs]
 * @property {number} [silenceMs] A connection with no byte for this long counts as cut.
 * @property {number} [giveUpMs] How long to go on trying without a sign of life.
 * @property {(connected: boolean) => void} [onConnection] Told of each cut and each recovery.
 */

/** @param {RetryOptions} options */
export function withDefaults(options) {
  const { firstDelayMs = 250, maxDelayMs = 5000, silenceMs = 15_000, giveUpMs = 60_000 } = options;
  return { ...options, firstDelayMs, maxDelayMs, silenceMs, giveUpMs };
}

/** Waits that double, less a random part so that clients cut together do not come back together. */
export class Backoff {
  #options;
  #delay = 0;

  /** @param {RetryOptions} options */
  constructor(options) {
    this.#options = withDefaults(options);
  }

  /** @param {AbortSignal} signal Ends the wait early. */
  wait(signal) {
    this.#delay = Math.min(this.#delay * 2 || this.#options.firstDelayMs, this.#options.maxDelayMs);
    return pause(this.#delay * (0.5 + Math.random() / 2), signal);
  }

  reset() {
    this.#delay = 0;
  }
}

/**
 * @param {number} ms
 * @param {AbortSignal} signal Ends the pause early.
 * @returns {Promise<void>}
 */
export function pause(ms, signal) {
  return new Promise((resolve) => {
    if (signal.aborted) return resolve();
    const end = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, ms);
    signal.addEventListener("abort", end);
  });
}
