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

/** One agent's waiting calls. */
interface Group {
  readonly agent: string;
  readonly own: readonly InboxRow[];
}

/** The calls that match a filter, by agent. The agents keep their order as calls are answered. */
export function groupsOf(rows: readonly InboxRow[], filter: string): Group[] {
  const matching = rows.filter((row) => matches(row, filter));
  const agents = [...new Set(matching.map(({ agent }) => agent))].sort();
  return agents.map((agent) => ({ agent, own: matching.filter((row) => row.agent === agent) }));
}

/** The waiting calls, which can be filtered, opened, and denied together. Its children stand below them. */
export function WaitingList(props: {
  groups: readonly Group[];
  filter: string;
  onFilter: (filter: string) => void;
  open: string;
  onOpen: (id: string) => void;
  children: ReactNode;
}) {
  const { groups, filter, onFilter, open, onOpen } = props;
  const [ticked, setTicked] = useState<ReadonlySet<string>>(new Set());
  const shown = groups.flatMap(({ own }) => own);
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
      {(shown.length > 1 || filter) && (
        <input
          type="search"
          aria-label="Filter"
          placeholder="Agent, tool, destination or person"
          value={filter}
          onChange={({ target }) => onFilter(target.value)}
        />
      )}
      <DenyMany rows={shown.filter(({ id }) => ticked.has(id))} />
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
                <li key={row.id} data-call={row.id}>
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
      {props.children}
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

/** Lets `j` and `k` step through the rows, also from one that has just been answered. Returns what they call. */
export function useSteps(
  rows: readonly InboxRow[],
  open: string,
  onOpen: (id: string) => void,
): (by: number) => void {
  const place = useRef(0);
  const at = rows.findIndex(({ id }) => id === open);
  const step = (by: number) => {
    const wanted = place.current + (at === -1 ? Math.min(by, 0) : by);
    const row = rows[Math.max(0, Math.min(wanted, rows.length - 1))];
    if (row) onOpen(row.id);
  };
  useEffect(() => {
    if (at !== -1) place.current = at;
    const onKey = (event: KeyboardEvent) => {
      const by = STEPS.get(event.key);
      const isTyping = event.target instanceof HTMLInputElement && event.target.type === "search";
      if (by !== undefined && !isTyping && !event.ctrlKey && !event.metaKey && !event.altKey) step(by);
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });
  return step;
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
