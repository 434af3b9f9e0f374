// Clients that live between commands, as browser tabs do, for tests/web/test_client_threads.py.
import { Client, parseJson, stringifyJson } from "../../agui_langgraph/web/client/index.js";
import { answer } from "./commands.mjs";

const tabs = new Map();

answer({
  open({ tab, url, options }) {
    const [requests, statuses] = [[], new Set()];
    function recordingFetch(address, init) {
      if (init.body) requests.push(init.body);
      return fetch(address, init);
    }
    const client = new Client(url, { firstDelayMs: 2, maxDelayMs: 20, fetch: recordingFetch, ...options });
    client.subscribe(() => statuses.add(client.thread.status));
    tabs.set(tab, { client, requests, statuses });
  },

  /** The arguments come as JSON text, so that their numbers arrive as written. */
  async call({ tab, method, args, times = 1 }) {
    const { client } = tabs.get(tab);
    const values = parseJson(args);
    const files = values[1]?.files;
    if (files) values[1].files = files.map(([name, type, text]) => new File([text], name, { type }));
    try {
      const [value] = await Promise.all(Array.from({ length: times }, () => client[method](...values)));
      return { value };
    } catch ({ code, message, stack }) {
      return { error: code ?? stack, message };
    }
  },

  view({ tab }) {
    const { client, requests, statuses } = tabs.get(tab);
    return stringifyJson({ ...client.thread, requests, statuses: [...statuses] });
  },
});
