import { counted } from "../../src/analysis/wording.js";
import type { FrequentAsk, Week as WeekView } from "../../src/host/week.js";
import type { CallCounts } from "../../src/store/search/activity.js";
import { Link } from "../address.js";
import { useResource } from "../live.js";
import { Loaded } from "./page.js";
import { Restraints } from "./restraints.js";
import { Name, Text } from "./text.js";

const KINDS = [
  { kind: "allowed", label: "Went ahead unasked" },
  { kind: "asked", label: "Asked a person" },
  { kind: "refused", label: "Stopped by a rule" },
] as const;

/** The last seven days' calls, and the asks that came most often. It reads every run of the week, so once a minute. */
export function Week() {
  const week = useResource<WeekView>(`/week?since=${dayAt(0).getTime()}`, Math.floor(Date.now() / 60_000));
  return (
    <Loaded from={week}>
      {({ days, frequent, complete }) =>
        days.some(totalOf) && (
          <>
            <h2>The last seven days</h2>
            <DailyCalls days={days} />
            {!complete && <p className="aside">Some runs are still being counted.</p>}
            {frequent.length > 0 && (
              <>
                <h2>What asks most often</h2>
                <ul className="rows">
                  {frequent.map((ask) => (
                    <Frequent key={ask.approval} ask={ask} />
                  ))}
                </ul>
              </>
            )}
          </>
        )
      }
    </Loaded>
  );
}

function DailyCalls({ days }: Pick<WeekView, "days">) {
  const most = Math.max(...days.map(totalOf));
  const sum = (count: (day: CallCounts) => number) =>
    days.reduce((all, day) => all + count(day), 0).toLocaleString();
  return (
    <figure className="week" aria-label="Calls on each of the last seven days">
      <dl>
        <div>
          <dt>Calls</dt>
          <dd>{sum(totalOf)}</dd>
        </div>
        {KINDS.map(({ kind, label }) => (
          <div key={kind}>
            <dt>
              <span className={`swatch ${kind}`} /> {label}
            </dt>
            <dd>{sum((day) => day[kind])}</dd>
          </div>
        ))}
      </dl>
      <ol>
        {days.map((counts, at) => {
          const day = dayAt(at);
          return <Day key={day.getTime()} day={day} counts={counts} most={most} />;
        })}
      </ol>
    </figure>
  );
}

/** One stacked bar. A count that is not zero stays visible, however small. */
function Day({ day, counts, most }: { day: Date; counts: CallCounts; most: number }) {
  const named = KINDS.map(({ kind, label }) => `${label.toLowerCase()}: ${counts[kind]}`).join(", ");
  const words = `${day.toLocaleDateString(undefined, { dateStyle: "full" })}, ${named}`;
  const heights = KINDS.map(({ kind }) => counts[kind] && Math.max(2, (96 * counts[kind]) / most));
  return (
    <li>
      <svg role="img" viewBox="0 0 1 100" preserveAspectRatio="none">
        <title>{words}</title>
        {KINDS.map(({ kind }, at) => (
          <rect
            key={kind}
            className={kind}
            width={1}
            y={heights.slice(0, at + 1).reduce((top, height) => top - height, 100)}
            height={heights[at]}
          />
        ))}
      </svg>
      <span>{day.toLocaleDateString(undefined, { weekday: "short" })}</span>
      <span className="quiet">{totalOf(counts).toLocaleString(undefined, { notation: "compact" })}</span>
    </li>
  );
}

function Frequent({ ask }: { ask: FrequentAsk }) {
  return (
    <li>
      <div className="frequent">
        <p className="call">
          <strong>{counted(ask.times, "ask")}</strong>
          <Text>{ask.agent}</Text>
          <Restraints agent={ask.agent} />
          <Name>{ask.tool}</Name>
          <Text>{ask.where}</Text>
          {ask.elsewhere > 0 && (
            <span className="quiet">and {counted(ask.elsewhere, "other destination")}</span>
          )}
        </p>
        <p className="aside">
          {ask.approved} approved · {ask.denied} denied ·{" "}
          <Link to={`/approvals/${ask.approval}`}>The latest card</Link>
        </p>
        <p className="aside">
          <Text>{ask.advice.join(" ").replaceAll("`", "")}</Text>
        </p>
        {ask.permit && (
          <pre className="block">
            <Text lines>{ask.permit.trimEnd()}</Text>
          </pre>
        )}
      </div>
    </li>
  );
}

/** The start of one of the seven days, on the reader's clock. The last is today. */
function dayAt(at: number): Date {
  const now = new Date();
  return new Date(now.getFullYear(), now.getMonth(), now.getDate() - 6 + at);
}

function totalOf({ allowed, asked, refused }: CallCounts): number {
  return allowed + asked + refused;
}
