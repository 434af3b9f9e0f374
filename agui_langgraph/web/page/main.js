/**
 * Starts the page.
 *
 * One page shows one thread, whose id is in the address; choosing another loads the page again.
 * The `Client` owns all that is known of the thread. Each part of the page draws from the client's
 * latest snapshot in `update()`, and starts runs only through `Page.run`. Nothing parses HTML.
 */
/** @import { Config } from "./setup.js" */
import { byId, el, setText } from "./dom.js";
import { messageOf } from "./format.js";
import { Page } from "./page.js";
import { readJson } from "./setup.js";

/** @type {(title: string, links: Config["links"]) => void} */
function showHeader(title, links) {
  byId("title").textContent = title;
  document.title = `${title} · agui-langgraph`;
  for (const [label, href] of Object.entries(links)) {
    const link = el("a", { className: "button quiet", href }, label);
    if (link.pathname === location.pathname) link.ariaCurrent = "page";
    byId("links").append(link);
  }
}

/** @param {Page} page */
async function loadComponents({ components, markdown }) {
  try {
    const { default: setUp } = await import(new URL("custom/index.js", location.href).href);
    await setUp({ components, markdown });
  } catch (error) {
    setText(byId("notice"), `Your components module failed: ${messageOf(error)}`);
  }
}

async function start() {
  const [config, capabilities] = await Promise.all(["config.json", "../capabilities"].map(readJson));
  showHeader(config.title ?? capabilities.identity?.name ?? "Playground", config.links);
  const threadId = new URLSearchParams(location.search).get("thread") || undefined;
  const page = new Page(threadId, config, capabilities);
  if (config.hasComponents) await loadComponents(page);
  page.show();
}

// Until the page has started, Enter must not make the browser send the form itself.
byId("composer").onsubmit = () => false;
await start().catch((error) =>
  setText(byId("notice"), `The playground could not start. ${messageOf(error)}`),
);
