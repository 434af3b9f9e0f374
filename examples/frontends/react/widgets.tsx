/** The components that the demo's graph draws. Props may be incomplete while they stream. */
import type { Message } from "agui-langgraph";
import { useAttempt } from "./actions";

export function Widget({ message: { id, activityType, content } }: { message: Message }) {
  if (activityType === "table") return <Table {...content} />;
  if (activityType === "line-chart") return <LineChart {...content} />;
  if (activityType === "form") return <Form {...content} componentId={id} />;
  return null;
}

function Table({
  title,
  columns = [],
  rows = [],
}: {
  title?: string;
  columns?: string[];
  rows?: unknown[][];
}) {
  return (
    <table>
      <caption>{title}</caption>
      <tbody>
        {[columns, ...rows].map((cells, row) => (
          <tr key={row}>
            {cells.map((cell, column) =>
              row ? <td key={column}>{String(cell)}</td> : <th key={column}>{String(cell)}</th>,
            )}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function LineChart({ title, points = [] }: { title?: string; points?: [number, number][] }) {
  const [right, top] = [0, 1].map((axis) => Math.max(...points.map((point) => point[axis])) || 1);
  return (
    <figure>
      <figcaption>{title}</figcaption>
      <svg viewBox="0 0 100 30" role="img" aria-label={title}>
        <polyline points={points.map(([x, y]) => `${(100 * x) / right},${29 - (28 * y) / top}`).join(" ")} />
      </svg>
    </figure>
  );
}

type Field = { name: string; label: string; value?: string; required?: boolean };
type FormProps = { componentId: string; title: string; action: string; submit: string; fields?: Field[] };

function Form({ componentId, title, action, submit, fields = [] }: FormProps) {
  const attempt = useAttempt();
  const send = (form: HTMLFormElement) =>
    attempt((client) => client.act(action, Object.fromEntries(new FormData(form)), { componentId }));
  return (
    <form aria-label={title} onSubmit={(event) => (event.preventDefault(), send(event.currentTarget))}>
      {fields.map(({ name, label, value, required }) => (
        <label key={name}>
          {label} <input name={name} defaultValue={value} required={required} />
        </label>
      ))}
      <button>{submit}</button>
    </form>
  );
}
