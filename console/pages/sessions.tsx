import type { SessionRow } from "../../src/doors/http/console/runs.js";
import { Link } from "../address.js";
import { useAction, useResource } from "../live.js";
import { Confirmed } from "../parts/form.js";
import { Empty, Heading, Loaded, ProblemNote } from "../parts/page.js";
import { Names, Text, timeText } from "../parts/text.js";
import { post } from "../server.js";

/** The open sessions, and what each has read. */
export function Sessions() {
  const listed = useResource<SessionRow[]>("/sessions");
  return (
    <>
      <Heading title="Sessions">
        What each conversation has read. Its marks stay until the chat is closed.
      </Heading>
      <Loaded from={listed}>
        {(sessions) =>
          sessions.length === 0 ? (
            <Empty title="No open sessions">An agent's next call starts one, with no marks.</Empty>
          ) : (
            <ul className="rows">
              {sessions.map((session) => (
                <Row key={session.id} session={session} />
              ))}
            </ul>
          )
        }
      </Loaded>
    </>
  );
}

function Row({ session }: { session: SessionRow }) {
  const { act, problem } = useAction();
  return (
    <li>
      <div>
        <p className="title">
          <Text>{session.agent}</Text>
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
          question="Is the old chat closed, and has the new one used no tool yet? A chat that is still open keeps all that it read, and Mastbound would forget it."
          yes="Yes, clear the marks"
          onYes={() => act(() => post(`/sessions/${session.id}/close`))}
        />
      )}
      <ProblemNote problem={problem} />
    </li>
  );
}
