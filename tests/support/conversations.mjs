// Keeps conversations going through our own client until stdin closes, then prints what each user saw.
// node conversations.mjs URL COUNT
import { Client } from "../../agui_langgraph/web/client/index.js";

const [url, count] = process.argv.slice(2);
let isOver = false;
process.stdin.on("end", () => (isOver = true)).resume();

const texts = (client) =>
  client.thread.messages
    .filter((message) => ["user", "assistant"].includes(message.role) && message.content)
    .map((message) => message.content);

async function converse(number) {
  const threadId = `thread-${number}`;
  const client = new Client(url, { threadId });
  const errors = new Set();
  const watch = () => {
    const { status, failure } = client.thread;
    if (!["idle", "running"].includes(status)) errors.add(`${status}: ${failure?.code}`);
  };
  client.subscribe(watch);
  const orders = [];
  while (!isOver && !errors.size) {
    orders.push(`${number}.${orders.length}`);
    await client.send(orders.at(-1)).catch((error) => errors.add(`refused: ${error.code}`));
    watch();
  }
  const reloaded = new Client(url, { threadId });
  await reloaded.load();
  return { orders, errors: [...errors], onScreen: texts(client), afterReload: texts(reloaded) };
}

const users = await Promise.all(Array.from({ length: Number(count) }, (_, number) => converse(number)));
console.log(JSON.stringify(users));
