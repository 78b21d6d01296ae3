// Shared page components.
import type { ReactNode } from "react";
import type { Section } from "../../src/platform/sections.js";
import type { Resource } from "../live.js";
import type { Problem } from "../server.js";
import { Text } from "./text.js";

/** The words that get a capital at the start of an error. Any other may be a path or a name, and stays as it is. */
const OPENING_WORD = /^(?:an?|the|this|that|there|it|its|you|your|no|nothing|someone|too|which|signing) /;

/** A page's heading, and a line that says what it is for. */
export function Heading({ title, children }: { title: ReactNode; children?: ReactNode }) {
  return (
    <header className="heading">
      <h1>{title}</h1>
      {children && <p>{children}</p>}
    </header>
  );
}

/** Shows a resource once it has come, or why it has not. */
export function Loaded<T>({ from, children }: { from: Resource<T>; children: (data: T) => ReactNode }) {
  if (from.problem) return <ProblemNote problem={from.problem} />;
  return from.data === undefined ? <p className="loading">Loading…</p> : children(from.data);
}

/** What went wrong, and its fix. */
export function ProblemNote({ problem }: { problem?: Problem }) {
  if (problem === undefined) return null;
  return (
    <div className="note danger" role="alert">
      <strong className={OPENING_WORD.test(problem.message) ? "sentence" : undefined}>
        <Text>{problem.message}</Text>
      </strong>
      <Text>{problem.hint.replaceAll("`", "")}</Text>
    </div>
  );
}

/** The placeholder for an empty list. */
export function Empty({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

/** A word or two of status. */
export function Badge({
  tone = "",
  children,
}: {
  tone?: "" | "good" | "warn" | "danger";
  children: ReactNode;
}) {
  return <span className={`badge ${tone}`}>{children}</span>;
}

/** How much of a budget or cap is used. */
export function Meter(props: {
  label: string;
  spent: number;
  of: number;
  text?: (amount: number) => string;
}) {
  const { label, spent, of, text = (amount) => amount.toLocaleString() } = props;
  return (
    <label>
      <span>{label}</span>
      <span className="quiet">
        {text(spent)} of {text(of)}
      </span>
      <progress value={spent} max={of} />
    </label>
  );
}

/** Sections, each beside its heading. */
export function Sections({ of }: { of: readonly Section[] }) {
  const told = of.filter(({ lines, otherwise }) => lines.length > 0 || otherwise !== undefined);
  return (
    <dl className="sections">
      {told.map(({ heading, lines, otherwise }) => (
        <div key={heading}>
          <dt>{heading}</dt>
          {lines.length === 0 && <dd className="quiet">{otherwise}</dd>}
          {numbered(lines).map(([at, line]) => (
            <dd key={at} className={line.startsWith("  ") ? "evidence" : undefined}>
              <Text>{line}</Text>
            </dd>
          ))}
        </div>
      ))}
    </dl>
  );
}

/** The lines of a unified diff. */
export function DiffLines({ lines }: { lines: readonly string[] }) {
  const kinds: Record<string, string> = { "+": "added", "-": "removed", "@": "place" };
  return (
    <div className="block diff">
      {numbered(lines).map(([at, line]) => (
        <div key={at} className={kinds[line.charAt(0)]}>
          <Text lines>{line}</Text>
        </div>
      ))}
    </div>
  );
}

/** Pairs each item with its index, for use as a React key. */
export function numbered<T>(items: readonly T[]): [number, T][] {
  return [...items.entries()];
}
