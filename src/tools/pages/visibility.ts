import { holdsPrivate, may } from "../../core/gate/access.js";
import type { Principal } from "../../core/gate/state.js";
import type { Drafts, PageDraft } from "../../store/drafts.js";

/** Whether someone may read a draft, in the console or through an agent. To anyone else it is not there. */
export async function mayRead(drafts: Drafts, draft: PageDraft, who: Principal): Promise<boolean> {
  const { marks } = draft;
  return may(who, {
    kind: "read draft",
    marks,
    writers: holdsPrivate(marks) ? await drafts.writersOf(draft) : [],
  });
}
