import type { Command } from "commander";
import { counted } from "../../analysis/wording.js";
import { sessionSummary } from "../../audit/runs.js";
import { projectFile } from "../../config/project.js";
import { MastboundError } from "../../core/base/errors.js";
import type { Session } from "../../core/chain/rows.js";
import { closeSession } from "../../core/sessions/sessions.js";
import { withLedger } from "../../host/ledger.js";
import type { Ledger } from "../../store/ledger.js";
import { answerNo, type CommonOptions, configOf, subcommand, thisMachine } from "../options.js";
import { printAs, printLines, section, table, timeOf } from "../output.js";
import { confirm, requireTerminal } from "../terminal.js";

type Choice = CommonOptions & { readonly agent?: string };

/** Adds `sessions`. */
export function register(program: Command): void {
  const sessions = program
    .command("sessions")
    .description("see what each conversation has read, and start afresh");

  subcommand(sessions, "list", "list the open sessions and their marks")
    .option("--all", "include closed sessions")
    .action((options: CommonOptions & { all?: boolean }) =>
      withLedger(thisMachine(), options.config, async (ledger) => {
        const listed = (await ledger.sessions(options.all ? "all" : "open")).map(sessionSummary);
        const rows = listed.map(({ id, agent, status, created_at, marks, project }) => {
          return [
            id,
            agent,
            status,
            timeOf(created_at),
            marks.untrusted.length,
            marks.private.length,
            project,
          ];
        });
        const head = ["SESSION", "AGENT", "STATUS", "SINCE", "UNTRUSTED", "PRIVATE", "PROJECT"];
        printAs(options.json, listed, () =>
          rows.length === 0 ? ["There are no sessions."] : table(head, rows),
        );
      }),
    );

  subcommand(
    sessions,
    "new [session]",
    "confirm that the old chat is closed, so that the next call starts with no marks",
  )
    .option("--agent <name>", "whose session, if several are open")
    .action((id: string | undefined, options: Choice) =>
      withLedger(thisMachine(), options.config, async (ledger) => {
        requireTerminal("starting a new session");
        const session = await chosenSession(ledger, id, options);
        const closed = session !== undefined && (await confirmClosed(ledger, session));
        if (closed) await closeSession(ledger, session.id, thisMachine().user, Date.now());
        else if (session) answerNo();
        printAs(options.json, { closed: closed ? session.id : null }, () => [
          session && !closed
            ? "The session stays as it is."
            : "The next call starts a session with no marks.",
        ]);
      }),
    );
}

/** Finds the standing session that a command means: by id, by agent, or this project's. Undefined if there is none. */
async function chosenSession(
  ledger: Ledger,
  id: string | undefined,
  options: Choice,
): Promise<Session | undefined> {
  const named = (await ledger.sessions("open")).filter((session) => {
    return (
      session.standing !== null &&
      [id, options.agent].every((name) => [undefined, session.id, session.agent].includes(name))
    );
  });
  const here = named.filter(({ project }) => project === projectFile(configOf(options)));
  const candidates = here.length > 0 || options.config !== undefined ? here : named;
  const hint = "`mastbound sessions list` shows them. Name one: `mastbound sessions new SESSION`.";
  if (candidates.length > 1)
    throw new MastboundError("bad_input", `${candidates.length} sessions are open`, hint);
  const asked = id ?? options.agent;
  if (candidates.length === 0 && asked)
    throw new MastboundError("not_found", `${asked} names no open session`, hint);
  return candidates[0];
}

async function confirmClosed(ledger: Ledger, { id, agent, project, memory }: Session): Promise<boolean> {
  const waiting = (await ledger.unusedApprovals(Date.now())).get(id);
  const lines = [
    `The session ${id} of ${agent} (${project}) has read:`,
    ...section("Untrusted", memory.marks.untrusted, "nothing"),
    ...section("Private", memory.marks.private, "nothing"),
    "A chat that is still open would keep all of that in its context, and Mastbound would forget it.",
    ...(waiting ? [`This also cancels ${counted(waiting, "waiting call")}.`] : []),
  ];
  printLines(lines, process.stderr);
  return confirm("Have you closed the old chat?");
}
