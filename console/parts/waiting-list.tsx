import { type ReactNode, useEffect, useRef, useState } from "react";
import type { InboxRow } from "../../src/doors/http/console/approvals.js";
import { useAction } from "../live.js";
import { post, problemOf } from "../server.js";
import { Confirmed } from "./form.js";
import { Restraints } from "./restraints.js";
import { Text, timeText } from "./text.js";

const STEPS = new Map([
  ["j", 1],
  ["k", -1],
]);

/** The waiting calls, grouped by agent. They can be filtered, opened by key, and denied together. */
export function WaitingList(props: {
  rows: readonly InboxRow[];
  unlisted: number;
  open?: string;
  onOpen: (id: string) => void;
  children: ReactNode;
}) {
  const { rows, unlisted, open, onOpen } = props;
  const [filter, setFilter] = useState("");
  const [ticked, setTicked] = useState<ReadonlySet<string>>(new Set());
  const matching = rows.filter((row) => matches(row, filter));
  const agents = [...new Set(matching.map(({ agent }) => agent))];
  const groups = agents.map((agent) => ({ agent, own: matching.filter((row) => row.agent === agent) }));
  const shown = groups.flatMap(({ own }) => own);
  const next = useSteps(shown, open, onOpen);
  const tick = (some: readonly InboxRow[], isOn: boolean) => {
    const ids = some.map(({ id }) => id);
    setTicked(new Set(isOn ? [...ticked, ...ids] : [...ticked].filter((id) => !ids.includes(id))));
  };
  const box = (label: string, some: readonly InboxRow[]) => (
    <label className="tick">
      <input
        type="checkbox"
        aria-label={label}
        checked={some.every(({ id }) => ticked.has(id))}
        onChange={({ target }) => tick(some, target.checked)}
      />
    </label>
  );
  return (
    <section className="waiting" aria-label="Waiting calls">
      {props.children}
      {(rows.length > 1 || filter) && (
        <input
          type="search"
          aria-label="Filter"
          placeholder="Agent, tool, destination or person"
          value={filter}
          onChange={({ target }) => setFilter(target.value)}
        />
      )}
      <DenyMany rows={shown.filter(({ id }) => ticked.has(id))} />
      {rows.length > 0 && shown.length === 0 && <p className="quiet">No waiting call matches.</p>}
      <div className="groups">
        {groups.map(({ agent, own }) => (
          <div key={agent}>
            <h2>
              {box(`Select all of ${agent}`, own)}
              <Text>{`${agent} (${own.length})`}</Text>
              <Restraints agent={agent} />
            </h2>
            <ul>
              {own.map((row) => (
                <li key={row.id}>
                  {box(`Select ${row.tool} to ${row.where}`, [row])}
                  <button type="button" aria-current={row.id === open} onClick={() => onOpen(row.id)}>
                    <Text>{row.where}</Text>
                    <span className="quiet">
                      <Text>{`${row.tool} · ${row.owner} · ${timeText(row.created_at)}`}</Text>
                    </span>
                  </button>
                </li>
              ))}
            </ul>
          </div>
        ))}
      </div>
      {unlisted > 0 && <p className="quiet">{unlisted} more are listed as these are answered.</p>}
      {next && <p className="quiet keys">Press j for the next call, and k for the one before.</p>}
    </section>
  );
}

function matches({ agent, tool, where, owner }: InboxRow, filter: string): boolean {
  const text = [agent, tool, where, owner].join("\n").toLowerCase();
  return filter
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}

/** Lets `j` and `k` step through the rows, also from one that has just been answered. Returns whether there is another. */
function useSteps(
  rows: readonly InboxRow[],
  open: string | undefined,
  onOpen: (id: string) => void,
): boolean {
  const place = useRef(0);
  useEffect(() => {
    const at = rows.findIndex(({ id }) => id === open);
    if (at !== -1) place.current = at;
    const step = (event: KeyboardEvent) => {
      const by = STEPS.get(event.key);
      const isTyping = event.target instanceof HTMLInputElement && event.target.type === "search";
      if (by === undefined || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
      const wanted = place.current + (at === -1 ? Math.min(by, 0) : by);
      const row = rows[Math.max(0, Math.min(wanted, rows.length - 1))];
      if (row) onOpen(row.id);
    };
    addEventListener("keydown", step);
    return () => removeEventListener("keydown", step);
  });
  return rows.some(({ id }) => id !== open);
}

/** Denies the selected calls one by one, and names each for which that was not confirmed. */
function DenyMany({ rows }: { rows: readonly InboxRow[] }) {
  const { act } = useAction();
  const [result, setResult] = useState<{ denied: number; failures: readonly string[] }>();
  const deny = async () => {
    const failures: string[] = [];
    for (const { id, seal, tool, where } of rows) {
      await post(`/approvals/${id}/answer`, { seal, answer: "deny" }).catch((error) =>
        failures.push(`${tool} to ${where}: ${problemOf(error).message}.`),
      );
    }
    setResult({ denied: rows.length - failures.length, failures });
  };
  return (
    <>
      {rows.length > 0 && (
        <Confirmed
          key={rows.map(({ id }) => id).join()}
          label={`Deny ${rows.length} selected…`}
          question="None of them will run."
          yes={`Deny ${rows.length}`}
          onYes={() => act(deny)}
        />
      )}
      {result && (
        <div className={result.failures.length > 0 ? "note danger" : "note"} role="status">
          <strong>Denied {result.denied}.</strong>
          <Text lines>{result.failures.join("\n")}</Text>
        </div>
      )}
    </>
  );
}
