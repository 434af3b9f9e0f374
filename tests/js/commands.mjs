import { createInterface } from "node:readline";

// Each line on stdin is a command, answered by one line on stdout with the same id.
export function answer(commands) {
  const lines = createInterface({ input: process.stdin });
  lines.on("close", () => process.exit());
  lines.on("line", async (line) => {
    const { id, command, ...options } = JSON.parse(line);
    process.stdout.write(`${JSON.stringify({ id, result: (await commands[command](options)) ?? null })}\n`);
  });
}
