// As in React, the chat never shares an object with what is on screen.
export class State {
  status = "ready";
  error = undefined;
  snapshot = (thing) => structuredClone(thing);

  constructor(messages) {
    this.messages = messages;
  }
  pushMessage(message) {
    this.messages = [...this.messages, structuredClone(message)];
  }
  popMessage() {
    this.messages = this.messages.slice(0, -1);
  }
  replaceMessage(index, message) {
    this.messages = this.messages.with(index, structuredClone(message));
  }
}
