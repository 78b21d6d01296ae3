import { useState } from "react";
import type { AgentRow } from "../../src/doors/http/console/agents.js";
import type { WatchedGroup, WatchReview } from "../../src/host/watch-review.js";
import { unvouchedText } from "../../src/oversight/cards/card-wording.js";
import { Link } from "../address.js";
import { useAction, useResource } from "../live.js";
import { Destinations } from "../parts/destinations.js";
import { Confirmed } from "../parts/form.js";
import { Badge, Empty, Heading, Loaded, ProblemNote } from "../parts/page.js";
import { RestraintNotes, Restraints } from "../parts/restraints.js";
import { Name, Text } from "../parts/text.js";
import { Unprotected } from "../parts/unprotected.js";
import { post } from "../server.js";

/** The agents, each with a way to its review. */
export function Watching() {
  const listed = useResource<AgentRow[]>("/agents");
  return (
    <>
      <Heading title="Watching">
        With <code>watch_until</code> in its declaration, an agent goes on where it would have asked. Review
        those calls here.
      </Heading>
      <Loaded from={listed}>
        {(agents) => (
          <ul className="rows">
            {agents.map(({ name, watched }) => (
              <li key={name}>
                <Link to={`/watching/${encodeURIComponent(name)}`} className="title">
                  <Text>{name}</Text>
                </Link>
                <Restraints agent={name} />
                {watched ? <Badge tone="danger">not protected</Badge> : <Badge>not watched now</Badge>}
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </>
  );
}

/** What would have asked, in groups. It replays every run, so it is fetched again only after a permit is added. */
export function Review({ id }: { id: string }) {
  const [tries, setTries] = useState(0);
  const review = useResource<WatchReview>(`/watching/${id}`, tries);
  const { act, problem } = useAction();
  const accept = (proposal: string) =>
    act(() => post(`/watching/${id}/permits`, { proposal }).finally(() => setTries((count) => count + 1)));
  return (
    <>
      <Heading title={<Text>{`What ${id} would have asked`}</Text>}>
        Nobody approved these calls, so check where each destination came from.
      </Heading>
      <Unprotected />
      <RestraintNotes agent={id} />
      <ProblemNote problem={problem} />
      <Loaded from={review}>
        {({ groups, withheld, skipped }) => (
          <>
            {groups.length === 0 && (
              <Empty title="Nothing to review">
                No call that it made while it was watched would ask now.
              </Empty>
            )}
            {groups.map((group) => (
              <Group key={group.proposal?.id ?? group.tool} group={group} onAccept={accept} />
            ))}
            {withheld.map((why) => (
              <p key={why} className="aside">
                <Text>{`No permit: ${why}.`}</Text>
              </p>
            ))}
            {skipped > 0 && <p className="aside">{skipped} more had arguments too large to keep.</p>}
          </>
        )}
      </Loaded>
    </>
  );
}

function Group({ group, onAccept }: { group: WatchedGroup; onAccept: (proposal: string) => void }) {
  const { tool, calls, codes, destinations, untraced, example, proposal } = group;
  const caution = unvouchedText(destinations, untraced);
  return (
    <article className="card">
      <h2>
        <Name>{tool}</Name>, {calls} {calls === 1 ? "call" : "calls"}
      </h2>
      <Destinations of={destinations} typist="the run's starter" />
      {proposal && (
        <section>
          {caution && <p className="note warn">{caution}</p>}
          <pre className="block">
            <Text lines>{proposal.yaml}</Text>
          </pre>
          {proposal.advice && (
            <p className="aside">
              <Text>{proposal.advice}</Text>
            </p>
          )}
          <div className="actions">
            <Confirmed
              label="Make this a permit"
              question={
                <Text>{`A hijacked agent could then use ${tool} unasked when: ${proposal.words}.`}</Text>
              }
              yes="Add the permit"
              onYes={() => onAccept(proposal.id)}
            />
          </div>
        </section>
      )}
      <footer>
        <span>{codes.join(" · ")}</span>
        <Link to={`/runs/${example.split(":")[0]}`}>See its first run</Link>
      </footer>
    </article>
  );
}
