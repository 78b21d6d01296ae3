import type { Command } from "commander";
import { loadProject, type Project } from "../../config/project.js";
import { withLedger } from "../../host/ledger.js";
import type { Ledger } from "../../store/ledger.js";
import {
  acceptDraft,
  type DraftReview,
  discardDraft,
  draftStatus,
  listDrafts,
  reviewDraft,
} from "../../tools/pages/review.js";
import { remainsLines } from "../audit/erased-text.js";
import { answerNo, type CommonOptions, configOf, subcommand, thisMachine } from "../options.js";
import { printAs, printLines, section, table, timeOf } from "../output.js";
import { confirm, requireTerminal } from "../terminal.js";

/** Adds `drafts`. */
export function register(program: Command): void {
  const drafts = program.command("drafts").description("review the pages that agents have written");

  subcommand(drafts, "list", "list the drafts that stand").action((options: CommonOptions) =>
    open(options, async (ledger, project) => {
      const listed = await listDrafts(ledger, project);
      const rows = listed.map((draft) => [
        draft.page,
        draft.version,
        draftStatus(draft),
        draft.by,
        timeOf(draft.at),
      ]);
      printAs(options.json, listed, () =>
        rows.length === 0 ? ["There are no drafts."] : table(["PAGE", "VERSION", "STATUS", "BY", "AT"], rows),
      );
    }),
  );

  subcommand(drafts, "diff <page>", "show how a draft differs from the live page").action(
    (page: string, options: CommonOptions) =>
      open(options, async (ledger, project) =>
        printAs(options.json, await reviewDraft(ledger, project, page), reviewLines),
      ),
  );

  subcommand(
    drafts,
    "accept <page>",
    "show a draft and, once you confirm on the terminal, count it as reviewed",
  )
    .option("--publish", "also put it live now")
    .action((page: string, options: CommonOptions & { publish?: boolean }) =>
      open(options, async (ledger, project) => {
        const review = await reviewDraft(ledger, project, page);
        const publish = options.publish === true;
        requireTerminal("accepting a draft");
        printLines(reviewLines(review), process.stderr);
        if (!(await confirm(publish ? "Accept it, and put it live?" : "Accept it?"))) return answerNo();
        await acceptDraft(ledger, project, { ...review, by: thisMachine().user, now: Date.now() }, publish);
        printAs(options.json, { page: review.page, accepted: true, published: publish }, () => [
          publish
            ? `Published ${review.page}.`
            : `Accepted ${review.page}. It is still a draft: an agent can publish it, or add --publish.`,
        ]);
      }),
    );

  subcommand(drafts, "discard <page>", "drop a draft; the live page stays as it is").action(
    (page: string, options: CommonOptions) =>
      open(options, async (ledger, project) => {
        const review = await reviewDraft(ledger, project, page);
        const compacted = await discardDraft(ledger, project, {
          ...review,
          by: thisMachine().user,
          now: Date.now(),
        });
        printAs(options.json, { page: review.page, discarded: true, compacted }, () => [
          `Discarded the draft of ${review.page}.`,
          ...remainsLines(compacted),
        ]);
      }),
  );
}

function open(
  options: CommonOptions,
  work: (ledger: Ledger, project: Project) => Promise<void>,
): Promise<void> {
  const project = loadProject(configOf(options), thisMachine());
  return withLedger(thisMachine(), project.file, (ledger) => work(ledger, project));
}

function reviewLines(review: DraftReview): string[] {
  const { page, version, by, is_new, marks, diff, live } = review;
  return [
    ...diff,
    "",
    `Version ${version} of ${is_new ? "the new page " : ""}${page}, by ${by}: ${draftStatus(review)}`,
    ...section("Against", live ? [`the live file ${live.slice(0, 12)}`] : []),
    ...section(
      "Rests on",
      marks.untrusted.map((source) => `untrusted content from ${source}`),
      "nothing unreviewed",
    ),
    ...section(
      "Private",
      marks.private.map((source) => `its writer had read ${source}`),
    ),
  ];
}
