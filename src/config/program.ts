// The keys of a declaration that only a program has.
import { z } from "zod";
import { complaint } from "./explain.js";
import { exactName, keyed, listOf, mapOf, scalarText, word } from "./values.js";

const UNITS: Readonly<Record<string, number>> = {
  kb: 1e3,
  mb: 1e6,
  gb: 1e9,
  kib: 2 ** 10,
  mib: 2 ** 20,
  gib: 2 ** 30,
};
const NOT_A_SIZE = complaint("is not a size", "Write it with a unit, such as 64KiB, 512MiB or 2GB.");

const size = (least: number, most: number, range: string) =>
  z
    .string({ error: NOT_A_SIZE })
    .transform((text) => {
      const [, amount, unit = ""] = /^(\d{1,9}(?:\.\d+)?) ?([kmg]i?b)$/.exec(text.trim().toLowerCase()) ?? [];
      return Math.round(Number(amount) * (UNITS[unit] ?? Number.NaN));
    })
    .refine((bytes) => !Number.isNaN(bytes), NOT_A_SIZE)
    .refine((bytes) => !(bytes < least || bytes > most), complaint("is out of range", `Write ${range}.`));

const USUAL_LIMITS = { memory: 2 ** 30, processes: 256, output: 2 ** 20 };

/** A program's limits, with the usual ones for those that its declaration leaves out. */
export function limitsOf({
  limits,
}: {
  readonly limits?: Partial<typeof USUAL_LIMITS>;
}): typeof USUAL_LIMITS {
  return { ...USUAL_LIMITS, ...limits };
}

/** The limits of a shell's command. A compiler needs more than most programs, and only the ends of its output are kept. */
export const shellLimitsOf: typeof limitsOf = ({ limits }) => ({
  memory: 4 * 2 ** 30,
  processes: 1024,
  output: Number.POSITIVE_INFINITY,
  ...limits,
});

const variable = z
  .string()
  .regex(/^[A-Za-z_]\w*$/, complaint("is not a variable's name", "Use letters, digits and _."));

/** The schemas of a program's keys. All are optional, so that one can check that another kind of agent has none. */
export const programShape = {
  command: z
    .array(scalarText, {
      error: complaint("is not a list", "Write each word apart, such as [python3, agent.py]."),
    })
    .min(1, complaint("is empty", "Name the program to run."))
    .optional()
    .describe("For a program: what is run, in the config's folder. No shell reads it."),
  files: listOf(exactName)
    .optional()
    .describe(
      "For a program or a shell: its own code, which it may read and not change. This does not count as private, so keep data out of it. By default, the scripts that `command` names.",
    ),
  toolchains: listOf(exactName)
    .optional()
    .describe(
      "For a shell: folders or programs outside the workspace, such as `~/.pyenv`, which it may run. Their `shims` and `bin` come first on its PATH. They do not count as private.",
    ),
  workspace: word(["none", "read", "write"])
    .optional()
    .describe(
      "For a program: what it may do with the workspace. `write` needs the autonomy `draft`. Default: `none`.",
    ),
  env: mapOf(variable, scalarText)
    .optional()
    .describe(
      "For a program or a shell: its variables, as they are written. `${NAME}` is not filled in, so it gets no secret.",
    ),
  limits: keyed({
    memory: size(16 * 2 ** 20, 2 ** 40, "16MiB or more, up to 1024GiB")
      .optional()
      .describe(
        "What all its processes hold together. It is checked every 100 ms, and past it they are stopped. `/dev/shm`, and a program's `/tmp`, may each hold as much again. Default: `1GiB`, or `4GiB` for a shell.",
      ),
    processes: z
      .int()
      .min(1)
      .max(100_000)
      .optional()
      .describe("Processes and threads at one time. Default: `256`, or `1024` for a shell."),
    output: size(1, 4 * 2 ** 20, "at most 4MiB")
      .optional()
      .describe("Standard output and error together, up to `4MiB`. Default for a program: `1MiB`."),
  })
    .optional()
    .describe("For a program or a shell: what it may use up. Its time is the budget's duration."),
};

/** The words of a command line that name its own code: a program that is given by its path, and any script. */
export function scriptsIn([program = "", ...args]: readonly string[]): string[] {
  const scripts = args.filter((arg) => /\.(?:[cm]?[jt]s|py|rb|sh|jar)$/i.test(arg));
  return [...scripts, ...(/[\\/]/.test(program) ? [program] : [])];
}
