/** The components that the demo's graph mounts, and the parts of a chat that every app here has. */
import type { FormEvent, ReactNode } from "react";

export interface Action {
  id: string;
  value: unknown;
}

interface TableProps {
  title?: string;
  columns?: string[];
  rows?: (string | number)[][];
}

interface ChartProps {
  title?: string;
  points?: [number, number][];
}

interface FormProps {
  title: string;
  action: string;
  submit: string;
  fields: { name: string; label: string; value?: string; required?: boolean }[];
}

export function Component(given: { type: string; props: unknown; act: (action: Action) => void }) {
  const { type, props, act } = given;
  if (type === "table") return <Table {...(props as TableProps)} />;
  if (type === "line-chart") return <Chart {...(props as ChartProps)} />;
  if (type === "form") return <Form {...(props as FormProps)} act={act} />;
  return null;
}

function Table({ title, columns = [], rows = [] }: TableProps) {
  return (
    <table className="card">
      <caption>{title}</caption>
      <thead>
        <tr>
          {columns.map((column, index) => (
            <th key={index}>{column}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row, index) => (
          <tr key={index}>
            {row.map((cell, column) => (
              <td key={column}>{cell}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Chart({ title, points = [] }: ChartProps) {
  const highest = Math.max(1, ...points.map(([, y]) => y));
  const line = points.map(([, y], index) => `${index * 25},${30 - (28 * y) / highest}`).join(" ");
  return (
    <figure className="card">
      <figcaption>{title}</figcaption>
      <svg viewBox="0 0 100 32" width="200" role="img" aria-label={`${points.length} points`}>
        <polyline points={line} fill="none" stroke="currentColor" />
      </svg>
    </figure>
  );
}

function Form({ title, action, submit, fields, act }: FormProps & { act: (action: Action) => void }) {
  function onSubmit(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    act({ id: action, value: Object.fromEntries(new FormData(event.currentTarget)) });
  }
  return (
    <form className="card" aria-label={title} onSubmit={onSubmit}>
      {fields.map(({ name, label, value, required }) => (
        <label key={name}>
          {label} <input name={name} defaultValue={value} required={required} />
        </label>
      ))}
      <button>{submit}</button>
    </form>
  );
}

/** A tool call. `children` is what happens inside it: a nested agent, or a question. */
export function Tool({ name, done, children }: { name: string; done: boolean; children?: ReactNode }) {
  return (
    <div className="card" role="group" aria-label={name}>
      <code>{name}</code> {done ? "✓" : "…"}
      {children}
    </div>
  );
}

export function Approval({ answer }: { answer: (approved: boolean) => void }) {
  return (
    <div className="card">
      Allow this call? <button onClick={() => answer(true)}>Approve</button>{" "}
      <button onClick={() => answer(false)}>Reject</button>
    </div>
  );
}
