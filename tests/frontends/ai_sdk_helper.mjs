// Sends each text through `loadChat`'s options, then prints what is shown: live, and after loading again.
import { AbstractChat } from "ai";
import { loadChat, shownMessages } from "agui-langgraph/ai-sdk";
import { State } from "../js/chat_state.mjs";

const [url, ...texts] = process.argv.slice(2);
const shown = (messages) =>
  shownMessages(messages)
    .filter(({ role }) => role === "assistant")
    .flatMap(({ parts }) => parts.map((part) => part.text ?? part.data?.props?.title).filter(Boolean));

const options = await loadChat({ url, threadId: "t" });
const chat = new AbstractChat({ ...options, state: new State(options.messages) });
for (const text of texts) await chat.sendMessage({ text });
if (chat.error) throw chat.error;

const { messages } = await loadChat({ url, threadId: "t" });
console.log(JSON.stringify({ live: shown(chat.messages), loaded: shown(messages) }));
