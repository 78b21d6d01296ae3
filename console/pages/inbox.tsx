import { useEffect, useRef, useState } from "react";
import type { InboxView } from "../../src/doors/http/console/approvals.js";
import { Link } from "../address.js";
import { useResource } from "../live.js";
import { LiveCard } from "../parts/card.js";
import { Empty, Heading, Loaded } from "../parts/page.js";
import { Unprotected } from "../parts/unprotected.js";
import { WaitingList } from "../parts/waiting-list.js";
import { Week } from "../parts/week.js";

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
  const [open, setOpen] = useState<string>();
  const pane = useRef<HTMLDivElement>(null);
  const first = rows[0]?.id;
  useEffect(() => {
    setOpen((shown) => shown ?? first);
  }, [first]);
  const choose = (id: string) => {
    setOpen(id);
    const { top = 0 } = pane.current?.getBoundingClientRect() ?? {};
    if (top < 0 || top > innerHeight / 2) pane.current?.scrollIntoView();
  };
  return (
    <div className={open ? "inbox" : undefined}>
      <WaitingList rows={rows} unlisted={waiting - rows.length} open={open} onOpen={choose}>
        {waiting === 0 && (
          <Empty title="Nothing is waiting">When an agent needs a yes, its call appears here.</Empty>
        )}
      </WaitingList>
      <div ref={pane} className="pane">
        {open && <LiveCard key={open} id={open} />}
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
