import { verdictOn } from "../../src/oversight/shield/case-wording.js";
import type { Evidence } from "../../src/store/shield/cases.js";
import { Link } from "../address.js";
import { Name, Names, Text, timeText } from "./text.js";

/** The records behind strikes or a case, each with a link to its run. */
export function Records({ of }: { of: readonly Evidence[] }) {
  return (
    <ul className="rows">
      {of.map((record) => (
        <li key={`${record.run} ${record.seq}`}>
          <div>
            <p>
              <Name>{record.op}</Name> <Text>{verdictOn(record)}</Text> <Names of={record.destinations} />
            </p>
            <p className="aside">
              {timeText(record.at)} · <Link to={`/runs/${record.run}`}>Record {record.seq} of its run</Link>
            </p>
          </div>
        </li>
      ))}
    </ul>
  );
}
