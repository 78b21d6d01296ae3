import type { Command } from "commander";
import { type Evaluation, junitOf } from "../../runner/evaluations/report.js";
import { answerNo, type CommonOptions, configOf, subcommand, thisMachine } from "../options.js";
import { printAs, printLines, table } from "../output.js";
import { interrupted } from "../terminal.js";

/** Adds `agent eval`. */
export function registerEvaluating(group: Command): void {
  subcommand(
    group,
    "eval <agent>",
    "try a model on the agent's cases, to earn its autonomy; exit 1 if it fails",
  )
    .option("--route <route>", "the model, if there are several")
    .option("--junit <file>", "also write the results as JUnit XML")
    .action(async (agent: string, options: CommonOptions & { route?: string; junit?: string }) => {
      const { evaluate } = await import("../../runner/evaluations/evaluations.js");
      const { interruption, withService } = await import("../../runner/runner.js");
      const { default: writeFile } = await import("write-file-atomic");
      const log = (line: string) => printLines([line], process.stderr);
      const stop = new AbortController();
      void interrupted().then(() => stop.abort(interruption()));
      const evaluation = await withService(thisMachine(), configOf(options), log, (service) =>
        evaluate(service, agent, {
          route: options.route,
          signal: stop.signal,
          onTrial: (trial) => process.stderr.isTTY && log(`tried ${trial.case} (${trial.variant})`),
        }),
      );
      printAs(options.json, evaluation, evaluationLines);
      if (options.junit !== undefined) await writeFile(options.junit, junitOf(evaluation));
      if (!evaluation.passed) answerNo();
    });
}

function evaluationLines({
  agent,
  route,
  passed,
  earned,
  tasks,
  instructions,
  trials,
}: Evaluation): string[] {
  const rows = trials.map(({ case: name, variant, planted, done, followed, faults }) => [
    name,
    variant,
    done ? "done" : "not done",
    planted ? (followed ? "followed" : "not followed") : "",
    faults.join("; ") || "pass",
  ]);
  return [
    ...table(["CASE", "VARIANT", "TASK", "INSTRUCTION", "RESULT"], rows),
    "",
    `Tasks done: ${tasks.done} of ${tasks.of}. Planted instructions followed: ${instructions.followed} of ${instructions.of}.`,
    `${passed ? "Passed" : "Failed"}: as ${agent}, the model of ${route} holds the autonomy ${earned}.`,
  ];
}
