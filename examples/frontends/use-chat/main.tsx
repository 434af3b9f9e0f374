import { type UseChatHelpers, useChat } from "@ai-sdk/react";
import { loadChat, originOf, shownMessages } from "agui-langgraph/ai-sdk";
import { type UIMessage, getToolName, isToolUIPart } from "ai";
import { type FormEvent, useState } from "react";
import { type Action, Approval, Component, Tool } from "../shared/components";
import { show, threadId } from "../shared/page";

type Message = UIMessage<unknown, { component: { componentType: string; props: unknown } }>;
type Chat = UseChatHelpers<Message>;

const options = await loadChat<Message>({ url: "/agent/", threadId });

function App() {
  const chat = useChat(options);
  const [text, setText] = useState("");
  const [editedId, setEditedId] = useState<string>();
  const isRunning = chat.status === "submitted" || chat.status === "streaming";

  function send(event: FormEvent) {
    event.preventDefault();
    if (isRunning || !text.trim()) return;
    void chat.sendMessage({ text, messageId: editedId });
    setText("");
    setEditedId(undefined);
  }

  function edit({ id, parts }: Message) {
    setText(parts.map((part) => (part.type === "text" ? part.text : "")).join(""));
    setEditedId(id);
  }

  return (
    <main className="chat">
      {shownMessages(chat.messages).map((message) => (
        <div key={message.id} className={`message ${message.role}`}>
          <Parts chat={chat} message={message} />
          {message.role === "user" && !isRunning && <button onClick={() => edit(message)}>Edit</button>}
        </div>
      ))}
      {chat.error && <p role="alert">{chat.error.message}</p>}
      <form className="composer" onSubmit={send}>
        <input aria-label="Message" value={text} onChange={(event) => setText(event.target.value)} />
        <button disabled={isRunning}>Send</button>
        {isRunning && (
          <button type="button" onClick={chat.stop}>
            Stop
          </button>
        )}
        {!isRunning && chat.messages.length > 0 && (
          <button type="button" onClick={() => chat.regenerate()}>
            Regenerate
          </button>
        )}
      </form>
    </main>
  );
}

/** The parts that were made inside one tool call or, without `callId`, outside any. */
function Parts({ chat, message, callId }: { chat: Chat; message: Message; callId?: string }) {
  return message.parts.map((part, index) => {
    if (originOf(part).parentToolCallId !== callId) return null;
    if (part.type === "text") return <p key={index}>{part.text}</p>;
    if (part.type === "reasoning")
      return (
        <p key={index} className="reasoning">
          {part.text}
        </p>
      );
    if (part.type === "data-component") {
      const act = (action: Action) =>
        chat.sendMessage(undefined, {
          body: { forwardedProps: { action: { ...action, componentId: part.id } } },
        });
      return <Component key={part.id} type={part.data.componentType} props={part.data.props} act={act} />;
    }
    if (!isToolUIPart(part)) return null;
    return (
      <Tool key={part.toolCallId} name={getToolName(part)} done={part.state.startsWith("output-")}>
        <Parts chat={chat} message={message} callId={part.toolCallId} />
        {part.state === "approval-requested" && message.id === chat.messages.at(-1)?.id && (
          <Approval answer={(approved) => chat.addToolApprovalResponse({ id: part.approval.id, approved })} />
        )}
      </Tool>
    );
  });
}

show(<App />);
