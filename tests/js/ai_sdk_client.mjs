// Runs the AI SDK's chat class, which is what useChat wraps. Usage: node ai_sdk_client.mjs PACKAGE
import { setTimeout } from "node:timers/promises";
import { State } from "./chat_state.mjs";
import { answer } from "./commands.mjs";

const ai = await import(process.argv[2]);
const chats = new Map();
// A chat that answers itself for ever should fail its test, not hang it.
const MOST_REQUESTS = 20;

class Chat extends ai.AbstractChat {
  requests = [];
  toolCalls = [];
  data = [];
  finishes = [];
  responses = 0;
}

function open({ chat: key, chatId, api, headers, body, messages, toolOutputs }) {
  const chat = new Chat({
    id: chatId,
    state: new State(messages),
    transport: new ai.DefaultChatTransport({
      api,
      headers,
      body,
      async fetch(url, init) {
        if (chat.requests.push(JSON.parse(init.body ?? "null")) > MOST_REQUESTS) throw new Error("A loop");
        const response = await fetch(url, init);
        chat.responses += 1;
        return response;
      },
    }),
    sendAutomaticallyWhen: (options) =>
      ai.lastAssistantMessageIsCompleteWithToolCalls(options) ||
      ai.lastAssistantMessageIsCompleteWithApprovalResponses(options),
    onToolCall({ toolCall: { toolName, toolCallId, input } }) {
      chat.toolCalls.push([toolName, input]);
      if (toolName in toolOutputs) chat.addToolOutput({ tool: toolName, toolCallId, ...toolOutputs[toolName] });
    },
    onData: (part) => chat.data.push(structuredClone(part)),
    onFinish: ({ finishReason }) => chat.finishes.push(finishReason ?? null),
  });
  chats.set(key, chat);
}

function look({ chat: key }) {
  const { messages, status, error, requests, toolCalls, data, finishes, responses } = chats.get(key);
  return { messages, status, error: error?.message ?? null, requests, toolCalls, data, finishes, responses };
}

// Calls a method of the chat, and waits for any requests that it goes on to make by itself.
async function call({ chat: key, method, args }) {
  const chat = chats.get(key);
  await chat[method](...args);
  do await setTimeout(2);
  while (["submitted", "streaming"].includes(chat.status));
}

// Whether the SDK would take these messages back from an app's storage.
async function validate({ chat }) {
  const result = await ai.safeValidateUIMessages({ messages: JSON.parse(JSON.stringify(chats.get(chat).messages)) });
  return result.error?.message.slice(-2000);
}

async function close({ chat }) {
  await chats.get(chat).stop();
  chats.delete(chat);
}

answer({ open, look, call, validate, close });
