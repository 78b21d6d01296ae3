import { deedText, detailLines } from "../../src/audit/history-wording.js";
import type { HistoryView } from "../../src/doors/http/console/history.js";
import { Link, useAddress } from "../address.js";
import { useResource } from "../live.js";
import { Empty, Heading, Loaded } from "../parts/page.js";
import { Text, timeText } from "../parts/text.js";

/** Who changed what, outside any run. */
export function History() {
  const listed = useResource<HistoryView>(`/history${useAddress().search}`);
  return (
    <>
      <Heading title="History">
        Who changed a pause, flag, case, person, token, tripwire or pin, and when.
      </Heading>
      <Loaded from={listed}>
        {({ changes, older }) =>
          changes.length === 0 ? (
            <Empty title="No changes yet">Changes made here or on the command line will show here.</Empty>
          ) : (
            <>
              <ul className="rows">
                {changes.map((change) => (
                  <li key={change.seq}>
                    <div>
                      <p className="title">
                        <Text>{deedText(change)}</Text>
                      </p>
                      {detailLines(change).map((line) => (
                        <p key={line}>
                          <Text>{line}</Text>
                        </p>
                      ))}
                      <p className="aside">{`${timeText(change.at)} · ${change.via}`}</p>
                    </div>
                  </li>
                ))}
              </ul>
              {older && <Link to={`/history?before=${older}`}>Older changes</Link>}
            </>
          )
        }
      </Loaded>
    </>
  );
}
