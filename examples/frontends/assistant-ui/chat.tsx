import {
  ActionBarPrimitive,
  AuiIf,
  BranchPickerPrimitive,
  ComposerPrimitive,
  ErrorPrimitive,
  MessagePartPrimitive,
  MessagePrimitive,
  ThreadPrimitive,
} from "@assistant-ui/react";
import { originOf } from "agui-langgraph/ai-sdk";
import type { ReactNode } from "react";
import { type Action, Component, Tool } from "../shared/components";

type Act = (action: Action) => void;

export function Chat({ act, children }: { act: Act; children: ReactNode }) {
  return (
    <ThreadPrimitive.Root className="chat">
      <ThreadPrimitive.Messages>
        {({ message }) =>
          message.composer.isEditing ? <Editor /> : <Message role={message.role} act={act} />
        }
      </ThreadPrimitive.Messages>
      {children}
    </ThreadPrimitive.Root>
  );
}

export function Composer() {
  return (
    <ComposerPrimitive.Root className="composer">
      <ComposerPrimitive.Input aria-label="Message" />
      <ComposerPrimitive.Send>Send</ComposerPrimitive.Send>
      <AuiIf condition={({ thread }) => thread.isRunning}>
        <ComposerPrimitive.Cancel>Stop</ComposerPrimitive.Cancel>
      </AuiIf>
    </ComposerPrimitive.Root>
  );
}

function Message({ role, act }: { role: string; act: Act }) {
  return (
    <MessagePrimitive.Root className={`message ${role}`}>
      <Parts act={act} />
      <MessagePrimitive.Error>
        <ErrorPrimitive.Root>
          <ErrorPrimitive.Message />
        </ErrorPrimitive.Root>
      </MessagePrimitive.Error>
      <ActionBarPrimitive.Root hideWhenRunning>
        {role === "user" ? (
          <ActionBarPrimitive.Edit>Edit</ActionBarPrimitive.Edit>
        ) : (
          <ActionBarPrimitive.Reload>Regenerate</ActionBarPrimitive.Reload>
        )}
        <BranchPickerPrimitive.Root hideWhenSingleBranch>
          <BranchPickerPrimitive.Previous>Previous</BranchPickerPrimitive.Previous>
          <BranchPickerPrimitive.Number /> of <BranchPickerPrimitive.Count />
          <BranchPickerPrimitive.Next>Next</BranchPickerPrimitive.Next>
        </BranchPickerPrimitive.Root>
      </ActionBarPrimitive.Root>
    </MessagePrimitive.Root>
  );
}

function Editor() {
  return (
    <ComposerPrimitive.Root className="composer">
      <ComposerPrimitive.Input aria-label="Edited message" />
      <ComposerPrimitive.Cancel>Cancel</ComposerPrimitive.Cancel>
    </ComposerPrimitive.Root>
  );
}

/**
 * The parts that were made inside one tool call or, without `callId`, outside any. The AG-UI runtime
 * nests an agent's messages in the call. The AI SDK's has one flat list, whose parts name their call.
 */
function Parts({ act, callId }: { act: Act; callId?: string }) {
  return (
    <MessagePrimitive.Parts>
      {({ part }) => {
        if (originOf(part).parentToolCallId !== callId) return <></>;
        if (part.type === "text") return <p>{part.text}</p>;
        if (part.type === "reasoning") return <p className="reasoning">{part.text}</p>;
        if (part.type === "data") {
          const { componentType, props } =
            part.name === "component"
              ? part.data
              : { componentType: part.name.replace("agui-activity/", ""), props: part.data };
          return <Component type={componentType} props={props} act={act} />;
        }
        if (part.type !== "tool-call") return null;
        return (
          <Tool name={part.toolName} done={part.result !== undefined}>
            <MessagePartPrimitive.Messages>{() => <Parts act={act} />}</MessagePartPrimitive.Messages>
            <Parts act={act} callId={part.toolCallId} />
          </Tool>
        );
      }}
    </MessagePrimitive.Parts>
  );
}
