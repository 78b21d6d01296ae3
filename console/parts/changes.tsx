import { deedText, detailLines } from "../../src/audit/history-wording.js";
import type { HistoryView } from "../../src/doors/http/console/history.js";
import { Link } from "../address.js";
import { useResource } from "../live.js";
import { Text, timeText } from "./text.js";

const RECENT = 8;

const STATED_TIME = /(?<=^(?:until|expires): )\d{4}-.*Z$/;

const VIA = {
  cli: "on the command line",
  console: "in the console",
  evaluation: "by an evaluation",
  automatic: "automatically",
};

/** Who made each change, when, and why. */
export function Changes({ of }: { of: HistoryView["changes"] }) {
  return (
    <ul className="rows">
      {of.map((change) => (
        <li key={change.seq}>
          <div>
            <p className="title">
              <Text>{deedText(change)}</Text>
            </p>
            <p className="details">
              {detailLines(change).map((line) => (
                <Text key={line}>{line.replace(STATED_TIME, (at) => timeText(at))}</Text>
              ))}
            </p>
            <p className="aside">{`${timeText(change.at)} · ${VIA[change.via]}`}</p>
          </div>
        </li>
      ))}
    </ul>
  );
}

/** The newest changes that match a query of the history, under a heading. It shows nothing if there are none. */
export function RecentChanges({ query }: { query: string }) {
  const { changes = [] } = useResource<HistoryView>(`/history?${query}`).data ?? {};
  if (changes.length === 0) return null;
  return (
    <>
      <h2>Who did what</h2>
      <Changes of={changes.slice(0, RECENT)} />
      {changes.length > RECENT && <Link to={`/history?${query}`}>Earlier changes</Link>}
    </>
  );
}
