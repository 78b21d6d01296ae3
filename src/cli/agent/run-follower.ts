import { receiptOf } from "../../audit/receipts.js";
import { runNamed } from "../../audit/runs.js";
import { messageOf } from "../../core/base/errors.js";
import { visibleText } from "../../core/fence/invisible.js";
import { openEndpoints } from "../../doors/programs/open.js";
import type { Service } from "../../host/service.js";
import { cardOf } from "../../oversight/cards/card.js";
import { driveOn, interruption, leaving, type RunStatus, standing } from "../../runner/runner.js";
import type { DrivenRun, Ending } from "../../store/runner/driven-runs.js";
import { cardLines } from "../approvals/card-text.js";
import { askAbout } from "../approvals/index.js";
import { receiptLines } from "../audit/receipt-text.js";
import type { CommonOptions } from "../options.js";
import { printJson } from "../output.js";
import { hasTerminal } from "../terminal.js";
import { RunProgress, statusLines } from "./run-text.js";

const FAILURES: readonly (Ending | undefined)[] = ["model_failed", "reviewer_failed", "cut_off", "failed"];

/** Drives a run in this process, shows it as it happens, and says how it came out. */
export async function follow(
  service: Service,
  held: DrivenRun,
  options: CommonOptions & { wait?: boolean },
): Promise<void> {
  const { ledger } = service;
  const progress = new RunProgress();
  const stop = new AbortController();
  let waiting: AbortSignal | undefined;
  const onFailure = (error: unknown) => progress.lines([messageOf(error)]);
  const interrupt = () => stop.abort(interruption());
  // A terminal that closes must not void a question that a person may still answer elsewhere.
  const leave = () => stop.abort(waiting?.aborted === false ? leaving() : interruption());
  const ask = async (id: string, over: AbortSignal) => {
    const approval = await ledger.approval(id);
    if (approval === undefined) return;
    const card = await cardOf(ledger, approval);
    progress.lines([`Waiting for an answer: in the console, or with \`mastbound approvals approve ${id}\`.`]);
    if (!hasTerminal()) return progress.lines(cardLines(card));
    if (!(await askAbout(ledger, card, over)) && !over.aborted) interrupt();
  };
  const wait = (id: string, over: AbortSignal) => {
    waiting = over;
    ask(id, over).catch(onFailure);
  };

  process.once("SIGINT", interrupt).once("SIGTERM", leave).once("SIGHUP", leave);
  if (!options.json) progress.lines([`Run ${held.run}, in the chat ${held.session}`]);
  await driveOn(service, held, {
    signal: stop.signal,
    tell: (event) => options.json || progress.show(event),
    wait: (options.wait ?? hasTerminal()) ? wait : undefined,
    onFailure,
    openEndpoints,
  });

  const now = await standing(service, held.run);
  const receipt = await receiptOf(ledger, await runNamed(ledger, held.run));
  process.exitCode = now.ending === "answered" ? 0 : FAILURES.includes(now.ending) ? 2 : 1;
  if (options.json) return printJson({ ...now, receipt });
  const showsReceipt = now.status === "ended" && !now.answer;
  progress.lines(["", ...(showsReceipt ? receiptLines(receipt) : statusLines(now)), ...nextSteps(now)]);
  // On a terminal it has just been streamed.
  if (now.answer && !(process.stdout.isTTY && process.stderr.isTTY))
    process.stdout.write(`${visibleText(now.answer)}\n`);
}

function nextSteps({ run, approval }: RunStatus): string[] {
  if (approval === undefined) return [];
  return [
    `  mastbound approvals approve ${approval}`,
    `  mastbound agent resume ${run}    (unless \`mastbound serve\` is running, which resumes it)`,
  ];
}
