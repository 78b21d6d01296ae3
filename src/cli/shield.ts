import { type Command, InvalidArgumentError } from "commander";
import { withShield } from "../app/shield.js";
import { loadAgent } from "../config/project.js";
import { duration } from "../config/values.js";
import { liftPause, pauseAgent } from "../oversight/pauses.js";
import { answerNo, type CommonOptions, configOf, subcommand, thisMachine } from "./options.js";
import { printAs, timeOf } from "./output.js";

const A_DAY = 24 * 60 * 60_000;

/** Adds `shield`. */
export function register(program: Command): void {
  const shield = program.command("shield").description("pause an agent, and see what protections hold");

  subcommand(shield, "pause <agent>", "refuse all of an agent's calls for a time")
    .option("--for <duration>", "how long, such as 90m (default: 24h)", lengthOf)
    .option("--reason <text>", "why, for other people; the model is not told", "")
    .action((agent: string, options: CommonOptions & { for?: number; reason: string }) =>
      withShield(thisMachine(), configOf(options), async ({ protections }, project) => {
        loadAgent(project, agent);
        const pausing = { by: thisMachine().user, reason: options.reason, length: options.for ?? A_DAY };
        const { until } = await pauseAgent(
          protections,
          { project: project.file, agent },
          pausing,
          Date.now(),
        );
        printAs(options.json, { agent, until: new Date(until).toISOString() }, () => [
          `${agent} is paused until ${timeOf(until)}.`,
        ]);
      }),
    );

  subcommand(shield, "lift <agent>", "end a pause early").action((agent: string, options: CommonOptions) =>
    withShield(thisMachine(), configOf(options), async ({ protections }, project) => {
      const lifted = await liftPause(protections, { project: project.file, agent }, Date.now());
      if (!lifted) answerNo();
      printAs(options.json, { agent, lifted }, () => [
        `${agent} ${lifted ? "may work again" : "was not paused"}.`,
      ]);
    }),
  );
}

function lengthOf(text: string): number {
  const { data } = duration.safeParse(text);
  if (data === undefined) throw new InvalidArgumentError("Write it with a unit, such as 90m or 24h.");
  return data;
}
