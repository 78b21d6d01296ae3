import type { Command } from "commander";
import { projectFile } from "../../config/project.js";
import { MastboundError } from "../../core/base/errors.js";
import { withLedger } from "../../host/ledger.js";
import type { Ledger } from "../../store/ledger.js";
import type { Memory, MemoryFilter } from "../../store/memories.js";
import { remainsLines } from "../audit/erased-text.js";
import { answerNo, type CommonOptions, configOf, subcommand, thisMachine } from "../options.js";
import { printAs, printLines, section, timeOf } from "../output.js";
import { confirm, requireTerminal } from "../terminal.js";

type Options = CommonOptions & { readonly agent?: string; readonly all?: boolean };

/** Adds `memory`. */
export function register(program: Command): void {
  const memory = program.command("memory").description("see and remove what agents remember");

  subcommand(memory, "list", "list the memories, the newest first")
    .option("--agent <name>", "only this agent's")
    .action((options: Options) =>
      withLedger(thisMachine(), options.config, async (ledger) => {
        const listed = await ledger.memories.list(options.agent ? { agent: options.agent } : {}, Date.now());
        printAs(options.json, listed.map(withTimes), () =>
          listed.length === 0 ? ["There are no memories."] : listed.flatMap(memoryLines),
        );
      }),
    );

  subcommand(memory, "forget [id]", "delete one memory, or all of one agent's in this project")
    .option("--all", "every memory of the agent that --agent names")
    .option("--agent <name>", "whose memories")
    .action((id: string | undefined, options: Options) =>
      withLedger(thisMachine(), options.config, async (ledger) => {
        const doomed =
          id === undefined
            ? await ledger.memories.list(everyOf(options), Date.now())
            : [await memoryNamed(ledger, id)];
        const forgotten = doomed.map((one) => one.id);
        await ledger.erasure.forget(doomed);
        const compacted = await ledger.erasure.compactIfQuick();
        printAs(options.json, { forgotten, compacted }, () => [
          `Memories forgotten: ${forgotten.length}.`,
          ...remainsLines(compacted),
        ]);
      }),
    );

  subcommand(
    memory,
    "review <id>",
    "show a memory and, once you confirm on the terminal, clear its writer's untrusted marks",
  ).action((id: string, options: Options) =>
    withLedger(thisMachine(), options.config, async (ledger) => {
      const shown = await memoryNamed(ledger, id);
      requireTerminal("reviewing a memory");
      printLines(memoryLines(shown), process.stderr);
      if (!(await confirm("Is it free of planted instructions?"))) return answerNo();
      await ledger.memories.review(shown);
      printAs(options.json, { id, reviewed: true }, () => [`Reviewed ${id}.`]);
    }),
  );
}

function everyOf(options: Options): MemoryFilter {
  if (options.all && options.agent) return { project: projectFile(configOf(options)), agent: options.agent };
  throw new MastboundError(
    "bad_input",
    "which memory is meant?",
    "Give its id, or both --all and --agent NAME.",
  );
}

async function memoryNamed(ledger: Ledger, id: string): Promise<Memory> {
  const [found] = await ledger.memories.list({ id }, Date.now());
  if (found === undefined)
    throw new MastboundError("not_found", `there is no memory ${id}`, "`mastbound memory list` shows them.");
  return found;
}

function withTimes(memory: Memory) {
  return {
    ...memory,
    created_at: new Date(memory.created_at).toISOString(),
    expires_at: new Date(memory.expires_at).toISOString(),
  };
}

function memoryLines({ id, agent, owner, expires_at, text, marks }: Memory): string[] {
  return [
    `${id}  ${agent}, for ${owner}, until ${timeOf(expires_at)}`,
    ...section(
      "Text",
      text.split("\n").map((line) => `| ${line}`),
    ),
    ...section(
      "Rests on",
      marks.untrusted.map((source) => `untrusted content from ${source}`),
    ),
    ...section("Private", marks.private),
  ];
}
