/** Starts the page: settings, the user's components, and the thread in the address. */
import { button, byId, el } from "./dom.js";
import { messageOf } from "./format.js";
import { Page } from "./page.js";

const threadId = new URLSearchParams(location.search).get("thread") || undefined;
const page = new Page(threadId);
const { client } = page;

async function configure() {
  const [config, capabilities] = await Promise.all(["config.json", "../capabilities"].map(readJson));
  const title = config.title ?? capabilities.identity?.name ?? "Playground";
  byId("title").textContent = title;
  document.title = `${title} · agui-langgraph`;
  for (const [label, href] of Object.entries(config.links)) {
    const link = el("a", { className: "button quiet", href }, label);
    if (link.pathname === location.pathname) link.ariaCurrent = "page";
    byId("links").append(link);
  }
  for (const text of config.suggestions) {
    const send = () => {
      byId("message").focus();
      void page.attempt(client.send(text));
    };
    byId("suggestions").append(button(text, send));
  }
  page.markdown.imageHosts = config.imageHosts;
  if (config.hasComponents) await loadComponents();
}

async function loadComponents() {
  try {
    const { default: setUp } = await import(new URL("custom/index.js", location.href).href);
    await setUp({ components: page.components, markdown: page.markdown });
  } catch (error) {
    throw new Error(`Your components module failed: ${messageOf(error)}`);
  }
}

/** @param {string} url */
async function readJson(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`The server answered ${response.status} for ${url}.`);
  return response.json();
}

/** The server's history does not say who worked at the same time, so this tab remembers it. */
function keepWaves() {
  const key = `agui-langgraph:waves:v1:${client.threadId}`;
  const { work } = client.thread;
  work.waves = new Map(JSON.parse(sessionStorage.getItem(key) ?? "[]"));
  addEventListener("pagehide", () => sessionStorage.setItem(key, JSON.stringify([...work.waves])));
}

history.replaceState(null, "", `?thread=${encodeURIComponent(client.threadId)}`);
try {
  keepWaves();
} catch {
  // Storage is switched off. After a reload, lanes are then one under another.
}
const configuring = configure();
await configuring.catch(() => {});
const loading = threadId ? client.load() : undefined;
page.show();
await page.attempt(Promise.all([configuring, loading]).then(() => {}));
