import { useEffect, useRef } from "react";
import type { InboxView } from "../../src/doors/http/console/approvals.js";
import { Link } from "../address.js";
import { useResource } from "../live.js";
import { LiveCard } from "../parts/card.js";
import { Yes } from "../parts/form.js";
import { Empty, Heading, Loaded } from "../parts/page.js";
import { Unprotected } from "../parts/unprotected.js";
import { groupsOf, useSteps, WaitingList } from "../parts/waiting-list.js";
import { Week } from "../parts/week.js";
import { useKeptForBack } from "../unsent.js";

/** The calls that wait for this person, beside the card of one. As the home page, it also shows the week. */
export function Inbox() {
  const inbox = useResource<InboxView>("/approvals");
  return (
    <>
      <Heading title="Inbox">Calls that wait for your answer.</Heading>
      <Unprotected />
      <Loaded from={inbox}>{(view) => <Triage {...view} />}</Loaded>
      {inbox.data && <Week />}
    </>
  );
}

/** An answered card stays open, so that its outcome is seen and a second click cannot reach another card. */
function Triage({ rows, waiting }: InboxView) {
  const [open, setOpen] = useKeptForBack("open card");
  const [filter, setFilter] = useKeptForBack("inbox filter");
  const inbox = useRef<HTMLDivElement>(null);
  const pane = useRef<HTMLDivElement>(null);
  const groups = groupsOf(rows, filter);
  const shown = groups.flatMap(({ own }) => own);
  const first = shown[0]?.id;
  useEffect(() => {
    if (!open && first) setOpen(first);
  }, [open, first, setOpen]);
  const choose = (id: string) => {
    setOpen(id);
    inbox.current?.querySelector(`[data-call="${id}"]`)?.scrollIntoView({ block: "nearest" });
    const { top = 0 } = pane.current?.getBoundingClientRect() ?? {};
    if (top < 0 || top > innerHeight / 2) pane.current?.scrollIntoView();
  };
  const step = useSteps(shown, open, choose);
  const hasOthers = shown.some(({ id }) => id !== open);
  return (
    <div ref={inbox} className={open ? "inbox" : undefined}>
      <WaitingList groups={groups} filter={filter} onFilter={setFilter} open={open} onOpen={choose}>
        {waiting === 0 && (
          <Empty title="Nothing is waiting">When an agent needs a yes, its call appears here.</Empty>
        )}
        {waiting > 0 && shown.length === 0 && <p className="quiet">No waiting call matches.</p>}
        {waiting > rows.length && (
          <p className="quiet">{waiting - rows.length} more are listed as these are answered.</p>
        )}
        {hasOthers && <p className="quiet keys">Press j for the next call, and k for the one before.</p>}
      </WaitingList>
      <div ref={pane} className="pane">
        {open && <LiveCard key={open} id={open} />}
        {hasOthers && (
          <div className="actions">
            <button type="button" className="button to-list" onClick={() => inbox.current?.scrollIntoView()}>
              Back to the list
            </button>
            {!rows.some(({ id }) => id === open) && (
              <Yes primary onPress={() => step(1)}>
                Next call
              </Yes>
            )}
          </div>
        )}
      </div>
    </div>
  );
}

/** One card, as a notification or a link opens it. */
export function Approval({ id }: { id: string }) {
  return (
    <>
      <Heading title="Approval">
        <Link to="/approvals">See all that wait</Link>
      </Heading>
      <LiveCard id={id} />
    </>
  );
}
