import { holdsPrivate, may } from "../../gate/access.js";
import type { Starter } from "../../gate/state.js";
import type { Drafts, PageDraft } from "../../ledger/drafts.js";

/** Whether someone may read a draft, in the console or through an agent. To anyone else it is not there. */
export async function mayRead(drafts: Drafts, draft: PageDraft, who: Starter): Promise<boolean> {
  const { marks } = draft;
  return may(who, {
    kind: "read draft",
    marks,
    writers: holdsPrivate(marks) ? await drafts.writersOf(draft) : [],
  });
}
