import { useState } from "react";
import type { DraftRow, DraftView } from "../../src/doors/http/console/drafts.js";
import { headed } from "../../src/platform/sections.js";
import { Link } from "../address.js";
import { useAction, useResource } from "../live.js";
import { Confirmed, Yes } from "../parts/form.js";
import { Badge, DiffLines, Empty, Heading, Loaded, ProblemNote, Sections } from "../parts/page.js";
import { Text, timeText } from "../parts/text.js";
import { post } from "../server.js";

const DONE = {
  accept: "Accepted. It is still a draft, which an agent can now publish.",
  publish: "Published.",
  discard: "Discarded. The live page stays as it is.",
};

type Verdict = keyof typeof DONE;

/** The drafts that this person may review. */
export function Drafts() {
  const listed = useResource<DraftRow[]>("/drafts");
  return (
    <>
      <Heading title="Drafts">Pages that agents have written, and that are not live.</Heading>
      <Loaded from={listed}>
        {(drafts) =>
          drafts.length === 0 ? (
            <Empty title="No drafts to review">When an agent writes a page, it appears here.</Empty>
          ) : (
            <ul className="rows">
              {drafts.map((draft) => (
                <li key={draft.page}>
                  <div>
                    <Link to={`/drafts/${encodeURIComponent(draft.page)}`} className="title">
                      <Text>{draft.page}</Text>
                    </Link>
                    <p className="aside">
                      <Byline draft={draft} />
                    </p>
                  </div>
                  <Status draft={draft} />
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
    </>
  );
}

/** One draft, as a diff against the live page. */
export function Draft({ id }: { id: string }) {
  const found = useResource<DraftView>(`/drafts/diff?page=${id}`);
  const [done, setDone] = useState<Verdict>();
  if (done === undefined)
    return <Loaded from={found}>{(latest) => <Review latest={latest} onDone={setDone} />}</Loaded>;
  return (
    <Heading title="Draft">
      <span role="status">{DONE[done]}</span> <Link to="/drafts">See the other drafts</Link>
    </Heading>
  );
}

/** Shows a draft for review. A newer version is shown only on request, so the text never changes while it is read. */
function Review({ latest, onDone }: { latest: DraftView; onDone: (verdict: Verdict) => void }) {
  const [read, setRead] = useState(latest);
  const isCurrent = read.version === latest.version && read.live === latest.live;
  const draft = isCurrent ? latest : read;
  const { act, problem } = useAction();
  const give = (verdict: Verdict) =>
    act(async () => {
      await post("/drafts/review", { page: draft.page, version: draft.version, live: draft.live, verdict });
      onDone(verdict);
    });
  return (
    <>
      <Heading title={<Text>{draft.page}</Text>}>
        <Status draft={draft} /> <Byline draft={draft} />
      </Heading>
      <Sections
        of={[
          headed(
            "Rests on",
            draft.marks.untrusted.map((source) => `untrusted content from ${source}`),
            "nothing unreviewed",
          ),
          headed("Could quote", draft.marks.private, "nothing private"),
        ]}
      />
      {draft.live && <p className="quiet">Compared with the live file {draft.live.slice(0, 12)}.</p>}
      {draft.diff.length > 0 ? (
        <DiffLines lines={draft.diff} />
      ) : (
        <p className="quiet">It is the same as the live page.</p>
      )}
      {isCurrent ? (
        <div className="actions">
          {!draft.stale && (
            <>
              <Yes primary onPress={() => give("accept")}>
                Accept
              </Yes>
              <Yes onPress={() => give("publish")}>Accept and publish</Yes>
            </>
          )}
          <span className="gap" />
          <Confirmed
            label="Discard"
            question="Drop this draft?"
            yes="Yes, discard it"
            onYes={() => give("discard")}
          />
        </div>
      ) : (
        <div className="note warn" role="alert">
          <strong>
            {read.version === latest.version ? "The live page" : "This draft"} changed while you were reading
            it
          </strong>
          <button type="button" className="plain" onClick={() => setRead(latest)}>
            {read.version === latest.version ? "Show the new difference" : `Show version ${latest.version}`}
          </button>
        </div>
      )}
      <ProblemNote problem={problem} />
    </>
  );
}

function Byline({ draft: { is_new, version, by, at } }: { draft: DraftRow }) {
  return <Text>{`${is_new ? "New page, version" : "Version"} ${version} · ${by} · ${timeText(at)}`}</Text>;
}

function Status({ draft: { stale, unreviewed, status } }: { draft: DraftRow }) {
  return <Badge tone={stale ? "danger" : unreviewed ? "warn" : "good"}>{status}</Badge>;
}
