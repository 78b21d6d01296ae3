import { useState } from "react";
import { counted } from "../../src/analysis/wording.js";
import type { SessionRow } from "../../src/doors/http/console/runs.js";
import { Link } from "../address.js";
import { useAction, useResource } from "../live.js";
import { Confirmed } from "../parts/form.js";
import { Badge, Empty, Heading, Loaded, ProblemNote } from "../parts/page.js";
import { Restraints } from "../parts/restraints.js";
import { Names, Text, timeText } from "../parts/text.js";
import { post } from "../server.js";

interface Closed {
  readonly agent: string;
  readonly cancelled: number;
}

/** The open sessions, and what each has read. */
export function Sessions() {
  const listed = useResource<SessionRow[]>("/sessions");
  const [closed, setClosed] = useState<Closed>();
  return (
    <>
      <Heading title="Sessions">
        What each conversation has read. Its marks stay until the chat is closed. Older ones are found through
        their <Link to="/runs">runs</Link>.
      </Heading>
      {closed && (
        <p className={closed.cancelled > 0 ? "note warn" : "note good"} role="status">
          <Text>{closedText(closed)}</Text>
        </p>
      )}
      <Loaded from={listed}>
        {(sessions) =>
          sessions.length === 0 ? (
            <Empty title="No open sessions">An agent's next call starts one, with no marks.</Empty>
          ) : (
            <ul className="rows">
              {sessions.map((session) => (
                <Row key={session.id} session={session} onClosed={setClosed} />
              ))}
            </ul>
          )
        }
      </Loaded>
    </>
  );
}

function closedText({ agent, cancelled }: Closed): string {
  const cleared = `The next call of ${agent} starts a session with no marks.`;
  return cancelled > 0
    ? `${cleared} This cancelled ${counted(cancelled, "waiting call")}, which will not run.`
    : cleared;
}

function Row({ session, onClosed }: { session: SessionRow; onClosed: (closed: Closed) => void }) {
  const { act, problem } = useAction();
  const { id, agent, waiting } = session;
  const close = async () =>
    onClosed({ agent, ...(await post<{ cancelled: number }>(`/sessions/${id}/close`)) });
  return (
    <li>
      <div>
        <p className="title">
          <Text>{agent}</Text> <Restraints agent={agent} owner={session.owner} />{" "}
          {waiting > 0 && <Badge tone="warn">{counted(waiting, "waiting call")}</Badge>}
        </p>
        <p>
          Untrusted: <Names of={session.marks.untrusted} otherwise="nothing" />
        </p>
        <p>
          Private: <Names of={session.marks.private} otherwise="nothing" />
        </p>
        <p className="aside">
          Since {timeText(session.created_at)} · <Text>{session.owner}</Text>{" "}
          {session.run && (
            <>
              · <Link to={`/runs/${session.run}`}>Latest run</Link>
            </>
          )}
        </p>
      </div>
      {session.standing && (
        <Confirmed
          label="I started a new chat"
          question={
            <>
              Is the old chat closed, and has the new one used no tool yet? A chat that is still open keeps
              all that it read, and Mastbound would forget it.{" "}
              {waiting > 0 && <strong>This also cancels {counted(waiting, "waiting call")}.</strong>}
            </>
          }
          yes={waiting > 0 ? "Yes, cancel and clear the marks" : "Yes, clear the marks"}
          onYes={() => act(close)}
        />
      )}
      <ProblemNote problem={problem} />
    </li>
  );
}
