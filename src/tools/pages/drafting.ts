import { pagePath } from "../../config/page-names.js";
import type { Project } from "../../config/project.js";
import { sha256 } from "../../core/base/digest.js";
import type { SealedDocument, TextSource } from "../../core/base/documents.js";
import { addMarks, DRAFTS_SOURCE, NO_MARKS, union } from "../../core/gate/marks.js";
import { classOf } from "../../core/gate/protected.js";
import type { Prepared } from "../../core/ports.js";
import { agentsIn } from "../../core/resolve/surroundings.js";
import { type Drafts, isOpen, type PageDraft } from "../../store/drafts.js";
import { MISSING } from "../missing.js";
import type { BuiltInContext } from "../ports.js";
import { secretFault } from "../secret-fault.js";
import { fieldsFault, opensLikeFrontMatter, rewritten, withoutOwnFrontMatter } from "./front-matter.js";
import { changedUnderneath, type LivePage, livePage, pagesRoot, publishingFault, putLive } from "./live.js";
import { PAGE_BYTES, pageOf } from "./page.js";
import { mayRead } from "./visibility.js";

/** A page's live version and its draft. */
export interface PageVersions {
  readonly path: string;
  readonly live?: LivePage;
  readonly draft?: PageDraft;
  /** Whether it has a draft that is left out, since the caller may not read it. */
  readonly hidden?: boolean;
  /** The number of its newest version, which goes on counting after a draft is published or discarded. */
  readonly version: number;
}

/** Looks a page up in both refs; undefined if no page could have that name. */
export async function versionsOf(
  drafts: Drafts,
  project: Project,
  name: string,
): Promise<PageVersions | undefined> {
  const root = pagesRoot(project);
  const path = pagePath(name);
  if (path === undefined) return undefined;
  const latest = await drafts.latest(project.file, path);
  return {
    path,
    live: livePage(root, path),
    draft: isOpen(latest) ? latest : undefined,
    version: latest?.version ?? 0,
  };
}

/** As `standingOf`, without a draft that the run's principal may not read. */
async function versionsFor(
  drafts: Drafts,
  name: string,
  { policy, starter }: BuiltInContext,
): Promise<PageVersions | undefined> {
  const standing = await versionsOf(drafts, policy.project, name);
  if (standing?.draft === undefined || (await mayRead(drafts, standing.draft, starter))) return standing;
  return { ...standing, draft: undefined, hidden: true };
}

/** Whether the live page is neither what a draft began from nor already the draft. */
export function isStale(draft: PageDraft, live: LivePage | undefined): boolean {
  return (live?.digest ?? null) !== draft.base && live?.digest !== sha256(draft.text);
}

/** Puts exactly this version live, and closes the draft. */
export function publishDraft(
  drafts: Drafts,
  project: Project,
  draft: PageDraft,
  step: Pick<PageDraft, "by" | "run" | "at">,
): Promise<void> {
  const closed: PageDraft = {
    ...draft,
    run: undefined,
    ...step,
    version: draft.version + 1,
    step: "published",
  };
  return drafts.add(project.file, closed, () =>
    putLive(pagesRoot(project), draft.page, draft.text, draft.base),
  );
}

/** `write_page`. The page must be in scope as it is live, as it is drafted, and as it would become. */
export async function prepareWrite(
  drafts: Drafts,
  args: { page: string; body: string; title?: string; type?: string; locale?: string },
  context: BuiltInContext,
): Promise<Prepared> {
  const { policy, grants, session, now } = context;
  const standing = await versionsFor(drafts, args.page, context);
  if (standing === undefined) return MISSING;
  const { path, live, draft, version } = standing;
  const drafted = draft && pageOf(path, draft.text);
  const old = drafted ?? live;
  const sole = (allowed: readonly string[] | undefined) =>
    old === undefined && allowed?.length === 1 ? allowed[0] : undefined;
  const { types, locales } = grants[0].retrieval;
  const fields = { title: args.title, type: args.type ?? sole(types), locale: args.locale ?? sole(locales) };
  const before = old ?? pageOf(path, "");
  const body = withoutOwnFrontMatter(before, args.body);
  const page = pageOf(path, rewritten(before, fields, body));
  return {
    facts: { pages: [live, drafted, page].flatMap((state) => state?.facts ?? []) },
    documents: documentsOf(standing, ", which stays as it is"),
    change: {
      title: `a draft of ${path}`,
      before: draft ? { text: draft.text } : liveText(live),
      after: { text: page.text },
    },
    fault:
      protectedFault(policy.project, path) ??
      writeFault(standing, body, page.text) ??
      fieldsFault(before, fields, page) ??
      // The arguments too, since quoting and line ends can change how a secret is spelled in the page.
      secretFault([path, page.text, ...Object.values(args)].join("\n"), policy.project.secrets),
    act: async ({ marks, run }) => {
      await drafts.add(policy.project.file, {
        page: path,
        version: version + 1,
        text: page.text,
        base: draft ? draft.base : (live?.digest ?? null),
        // Its front matter, at least, is carried over from the version before.
        marks: addMarks(draft?.marks ?? NO_MARKS, marks),
        sessions: union(draft?.sessions ?? [], [session]),
        step: "written",
        by: grants[0].agent,
        run,
        at: now,
      });
      return `Saved as version ${version + 1} of the draft. The live page has not changed.`;
    },
  };
}

/** Prepares a `publish` call. */
export async function preparePublish(
  drafts: Drafts,
  { page: name }: { page: string },
  context: BuiltInContext,
): Promise<Prepared> {
  const { policy, grants, session, now } = context;
  const standing = await versionsFor(drafts, name, context);
  if (standing?.live && !standing.draft) {
    return {
      ...MISSING,
      facts: { pages: [standing.live.facts] },
      fault: "that page has no draft to publish",
    };
  }
  if (standing?.draft === undefined) return MISSING;
  const { path, live, draft } = standing;
  // What this session wrote itself holds nothing but what it had read. Anyone else's draft is private in itself.
  const foreign = draft.sessions.some((writer) => writer !== session) ? [DRAFTS_SOURCE] : [];
  const { message, hint } = changedUnderneath();
  return {
    facts: {
      pages: [pageOf(path, draft.text).facts, ...(live ? [live.facts] : [])],
      inherited: addMarks(draft.marks, { untrusted: [], private: foreign }),
    },
    documents: documentsOf(standing),
    change: { title: `the live page ${path}`, before: liveText(live), after: { text: draft.text } },
    fault: isStale(draft, live)
      ? `${message}. ${hint.slice(0, -1)}`
      : publishingFault(pagesRoot(policy.project), path, live),
    act: async ({ run }) => {
      await publishDraft(drafts, policy.project, draft, { by: grants[0].agent, run, at: now });
      return "Published.";
    },
  };
}

function protectedFault(project: Project, path: string): string | undefined {
  const root = pagesRoot(project);
  return classOf(`${root}${path}.md`, { workspace: [root], named: [], agentsIn }) !== "ordinary"
    ? "its file would be a protected one"
    : undefined;
}

function writeFault({ path, live, hidden }: PageVersions, body: string, text: string): string | undefined {
  if (hidden)
    return "that page has another person's draft, which they or an admin must first publish or discard";
  if (live?.broken) return `the page's file cannot be used: ${live.broken}`;
  if (opensLikeFrontMatter(body))
    return "the body may not begin with front matter. Give title, type and locale as arguments";
  if (Buffer.byteLength(text) > PAGE_BYTES) return "the page would be over the size limit of 1 MiB";
  const unportable = path
    .split("/")
    .some((part) => /[<>:"|?*]|[. ]$/.test(part) || Buffer.byteLength(part) > 200);
  return !live && unportable ? "a new page's name must be one that every file system can hold" : undefined;
}

/** A card lists these, so `note` says it when the live page is only what a draft is measured against. */
function documentsOf({ path, live, draft, version }: PageVersions, note = ""): SealedDocument[] {
  return [
    { identity: `live page ${path}${note}`, version: live ? "file" : "absent", digest: live?.digest ?? "" },
    { identity: `draft of ${path}`, version: String(version), digest: draft ? sha256(draft.text) : "" },
  ];
}

function liveText(live: LivePage | undefined): TextSource {
  return live ? { file: live.file, digest: live.digest } : { text: "" };
}
