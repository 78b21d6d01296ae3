import type { HistoryView } from "../../src/doors/http/console/history.js";
import { Link, useAddress } from "../address.js";
import { useResource } from "../live.js";
import { Changes } from "../parts/changes.js";
import { Empty, Heading, Loaded } from "../parts/page.js";

/** Who changed what, outside any run. */
export function History() {
  const { search, searchParams } = useAddress();
  const listed = useResource<HistoryView>(`/history${search}`);
  const before = (seq: number) =>
    new URLSearchParams({ ...Object.fromEntries(searchParams), before: `${seq}` });
  return (
    <>
      <Heading title="History">
        Who changed a pause, flag, case, person, token, tripwire or pin, and when.{" "}
        {search && <Link to="/history">Show all, from the newest</Link>}
      </Heading>
      <Loaded from={listed}>
        {({ changes, older }) =>
          changes.length === 0 ? (
            <Empty title="No changes yet">Changes made here or on the command line will show here.</Empty>
          ) : (
            <>
              <Changes of={changes} />
              {older && <Link to={`/history?${before(older)}`}>Older changes</Link>}
            </>
          )
        }
      </Loaded>
    </>
  );
}
