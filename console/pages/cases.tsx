import { useState } from "react";
import { MastboundError } from "../../src/core/base/errors.js";
import { CAUGHT, caseSections } from "../../src/oversight/shield/case-wording.js";
import type { Case } from "../../src/store/shield/cases.js";
import { Link } from "../address.js";
import { useAction, useResource } from "../live.js";
import { RecentChanges } from "../parts/changes.js";
import { Records } from "../parts/evidence.js";
import { Form } from "../parts/form.js";
import { Badge, Empty, Heading, Loaded, ProblemNote, Sections } from "../parts/page.js";
import { Restraints } from "../parts/restraints.js";
import { Text, timeText } from "../parts/text.js";
import { post } from "../server.js";

/** What the shield has caught, the open cases first. */
export function Cases() {
  const listed = useResource<Case[]>("/cases");
  const openFirst = (a: Case, b: Case) => Number(a.closed_at !== null) - Number(b.closed_at !== null);
  return (
    <>
      <Heading title="Cases">Agents that kept pushing after a no, or followed a planted instruction.</Heading>
      <Loaded from={listed}>
        {(cases) =>
          cases.length === 0 ? (
            <Empty title="No cases">No agent has been caught at either.</Empty>
          ) : (
            <ul className="rows">
              {cases.toSorted(openFirst).map((one) => (
                <li key={one.id}>
                  <div>
                    <p className="title">
                      <Link to={`/cases/${one.id}`}>
                        <Text>{`${one.agent} ${CAUGHT[one.playbook]}`}</Text>
                      </Link>
                    </p>
                    <p className="aside">
                      <Text>{history(one)}</Text>
                    </p>
                  </div>
                  <Restraints agent={one.agent} />
                  {one.closed_at === null ? <Badge tone="warn">open</Badge> : <Badge>closed</Badge>}
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
    </>
  );
}

/** One case: its records, how to narrow the agent, and the way to close it. */
export function CasePage({ id }: { id: string }) {
  const found = useResource<Case>(`/cases/${encodeURIComponent(id)}`);
  const { act, busy, problem } = useAction();
  // Kept here, since the form goes when a colleague closes the case, and what was typed must not.
  const [typed, setTyped] = useState("");
  const note = typed.trim() || undefined;
  const overtaken = new MastboundError(
    "not_answerable",
    "someone else closed this case first",
    note ? `Your note was not saved: ${note}` : "Nothing more is needed.",
  );
  const close = async () => {
    const { closed } = await post<{ closed: boolean }>(`/cases/${encodeURIComponent(id)}/close`, { note });
    if (!closed) throw overtaken;
    setTyped("");
  };
  return (
    <Loaded from={found}>
      {(one) => (
        <>
          <Heading title={<Text>{`${one.agent} ${CAUGHT[one.playbook]}`}</Text>}>
            <Text>{history(one)}</Text> · <Link to={`/agents/${one.agent}`}>Its declaration</Link>
          </Heading>
          <Records of={one.evidence} />
          <h2>What follows</h2>
          <Sections of={caseSections(one)} />
          {one.closed_at === null && (
            <>
              <h2>Close it</h2>
              <p className="quiet">
                Closing lifts no pause and clears no flag. Those are on{" "}
                <Link to="/shield">the shield's page</Link>.
              </p>
              <Form onSend={() => act(close)}>
                <label>
                  What you found
                  <input
                    name="note"
                    autoComplete="off"
                    value={typed}
                    onChange={({ target }) => setTyped(target.value)}
                  />
                </label>
                <button type="submit" className="button">
                  Close the case
                </button>
              </Form>
            </>
          )}
          <ProblemNote
            problem={problem ?? (one.closed_at !== null && note && !busy ? overtaken : undefined)}
          />
          <RecentChanges query={`case=${one.id}`} />
        </>
      )}
    </Loaded>
  );
}

function history({ opened_at, incidents, closed_at, closed_by }: Case): string {
  return [
    `Opened ${timeText(opened_at)}`,
    incidents > 1 && `it has happened ${incidents} times`,
    closed_at !== null && `closed ${timeText(closed_at)} by ${closed_by}`,
  ]
    .filter(Boolean)
    .join(" · ");
}
