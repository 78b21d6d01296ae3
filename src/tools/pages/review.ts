import type { Project } from "../../config/project.js";
import { MastboundError } from "../../core/base/errors.js";
import { afterReview, type Marks } from "../../core/gate/marks.js";
import { diffLines } from "../../platform/diff.js";
import { pacedMap } from "../../platform/pacer.js";
import type { PageDraft } from "../../store/drafts.js";
import type { Ledger } from "../../store/ledger.js";
import { isStale, publishDraft, versionsOf } from "./drafting.js";
import { changedUnderneath, type LivePage, livePage, livePages, pagesRoot } from "./live.js";
import { pageOf } from "./page.js";

/** A draft, as a person who reviews it sees it. */
export interface DraftSummary {
  readonly page: string;
  readonly version: number;
  readonly by: string;
  readonly run?: string;
  readonly at: string;
  readonly is_new: boolean;
  /** Whether it rests on untrusted content that no person has reviewed. */
  readonly unreviewed: boolean;
  /** Whether the live page has changed since it was begun, so that it cannot be published. */
  readonly stale: boolean;
  readonly marks: Marks;
}

/** A draft with its difference from the live page. */
export interface DraftReview extends DraftSummary {
  readonly diff: readonly string[];
  /** The SHA-256 of the live file that the diff is against, or null if there is none. */
  readonly live: string | null;
}

/** Who reviews which version. A review of any other version than the newest is void. */
export interface Verdict extends Pick<DraftSummary, "page" | "version"> {
  readonly by: string;
  readonly now: number;
}

/** Lists a project's open drafts. */
export async function listDrafts(ledger: Ledger, project: Project): Promise<DraftSummary[]> {
  const liveAt = livePages(pagesRoot(project));
  return pacedMap(await ledger.drafts.open(project.file), (draft) => summaryOf(draft, liveAt(draft.page)));
}

/** One draft, with its diff. */
export async function reviewDraft(ledger: Ledger, project: Project, page: string): Promise<DraftReview> {
  const { draft, live } = await standingDraft(ledger, project, page);
  return {
    ...summaryOf(draft, live),
    diff: diffLines(live?.text ?? "", draft.text),
    live: live?.digest ?? null,
  };
}

/** Clears the untrusted marks of exactly the change that was shown and, if asked, puts it live. */
export async function acceptDraft(
  ledger: Ledger,
  project: Project,
  { page, version, by, now, live: shown }: Verdict & Pick<DraftReview, "live">,
  publish: boolean,
): Promise<void> {
  const { draft, live } = await standingDraft(ledger, project, page, version);
  // The diff was then against a live page that the draft would not replace.
  if (isStale(draft, live)) throw changedUnderneath();
  if (shown !== (live?.digest ?? null)) {
    const message = `the live page ${page} has changed since the draft was shown`;
    throw new MastboundError("not_answerable", message, "Look at it again.");
  }
  const marks = afterReview(draft.marks);
  const step = { by, run: undefined, at: now };
  if (publish) await publishDraft(ledger.drafts, project, { ...draft, marks }, step);
  else
    await ledger.drafts.add(project.file, {
      ...draft,
      ...step,
      marks,
      version: version + 1,
      step: "reviewed",
    });
}

/** Drops a draft, and erases its versions. False if their bytes may remain until the ledger is compacted. */
export async function discardDraft(
  ledger: Ledger,
  project: Project,
  { page, version, by, now }: Verdict,
): Promise<boolean> {
  const { draft } = await standingDraft(ledger, project, page, version);
  await ledger.drafts.add(project.file, {
    ...draft,
    version: version + 1,
    step: "discarded",
    by,
    run: undefined,
    at: now,
  });
  await eraseDiscarded(ledger, project);
  return ledger.erasure.compactIfQuick();
}

/** Erases every discarded draft that the ledger still holds. What this project's live page says too is no secret, and stays. */
export function eraseDiscarded(ledger: Ledger, project: Project | undefined): Promise<void> {
  const linesOf = (page: string, text: string) =>
    [pageOf(page, text).title, ...text.split("\n")].map((line) => line.trim());
  return ledger.erasure.dropDiscarded((file, { page, text }) => {
    const live = file === project?.file && project.pages ? livePage(project.pages, page) : undefined;
    const known = new Set([page.slice(page.lastIndexOf("/") + 1), ...linesOf(page, live?.text ?? "")]);
    return linesOf(page, text).filter((line) => !known.has(line));
  });
}

/** A draft's status, in a few words. */
export function draftStatus({ stale, unreviewed }: DraftSummary): string {
  if (stale) return "live page changed";
  return unreviewed ? "needs review" : "ready";
}

async function standingDraft(ledger: Ledger, project: Project, page: string, version?: number) {
  const { draft, live } = (await versionsOf(ledger.drafts, project, page)) ?? {};
  if (draft === undefined)
    throw new MastboundError("not_found", `${page} has no draft`, "`mastbound drafts list` shows them.");
  if (version !== undefined && version !== draft.version) {
    throw new MastboundError(
      "not_answerable",
      `the draft of ${page} has changed since it was shown`,
      "Look at it again.",
    );
  }
  return { draft, live };
}

function summaryOf(draft: PageDraft, live: LivePage | undefined): DraftSummary {
  const { page, version, by, run, at, base, marks } = draft;
  const unreviewed = marks.untrusted.length > 0;
  return {
    page,
    version,
    by,
    run,
    at: new Date(at).toISOString(),
    is_new: base === null,
    unreviewed,
    stale: isStale(draft, live),
    marks,
  };
}
