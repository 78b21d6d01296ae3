import { resolve } from "node:path";
import { z } from "zod";
import { LOADER_VARIABLES } from "../../config/exposed.js";
import { cleanStart } from "../../config/given.js";
import { GATEWAY } from "../../config/hooked-clients.js";
import { projectFile } from "../../config/project.js";
import { CONFIG_NAME } from "../../core/installation.js";
import { isTable } from "../../editing/syntax.js";
import type { Section } from "./clients.js";
import type { Variable } from "./variables.js";

/** The variables that a desktop notification needs. Codex passes a server almost none of its environment. */
const DESKTOP_VARIABLES = ["DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR"];

/** A gateway as a client starts it. */
export interface Gateway {
  /** The command, and the arguments that come before `mcp`. */
  readonly program: readonly string[];
  readonly agent: string;
  readonly configFile: string;
}

const commandSchema = z.object({ command: z.string(), args: z.array(z.string()) });

const passedSchema = z.object({
  env: z.record(z.string(), z.unknown()).catch({}),
  env_vars: z.array(z.unknown()).catch([]),
});

/** The gateway that an entry starts, under whatever name it is listed. */
export function gatewayIn(name: string, entry: unknown, { project }: Section): Gateway | undefined {
  const parsed = commandSchema.safeParse(entry);
  if (!parsed.success) return undefined;
  const words = [parsed.data.command, ...parsed.data.args.flatMap((arg) => arg.split(/=(?<=^--\w+=)/))];
  const after = (flag: string) => (words.includes(flag) ? words[words.indexOf(flag) + 1] : undefined);
  const program = words.slice(0, Math.max(0, words.indexOf("mcp")));
  const agent = after("--agent");
  if (agent === undefined || program.length === 0 || ![name, ...program].join().includes(GATEWAY))
    return undefined;
  return {
    program,
    agent,
    configFile: projectFile(resolve(project ?? ".", after("--config") ?? CONFIG_NAME)),
  };
}

/**
 * The entry that starts the gateway. It names the state folder, since some clients thin out the environment, and
 * empties the variables that load code, since others fill it from the project's files.
 */
export function gatewayEntry(
  { program, agent, configFile }: Gateway,
  home: string,
  { client }: Partial<Section> = {},
): object {
  // Gemini CLI lets no entry set those variables, so there the gateway is started as a hook is.
  const isGemini = client === "Gemini CLI";
  const start = isGemini && process.platform !== "win32" ? cleanStart(program[1] ?? "") : [];
  const [command, ...args] = [...start, ...program];
  const emptied = isGemini ? [] : LOADER_VARIABLES.map((name) => [name, ""]);
  return {
    ...(client === "VS Code" && { type: "stdio" }),
    command,
    args: [...args, "mcp", "--agent", agent, "--config", configFile],
    ...(client === "Codex" && { env_vars: DESKTOP_VARIABLES }),
    env: { MASTBOUND_HOME: home, ...Object.fromEntries(emptied) },
  };
}

/** The entry, now also handing the gateway these variables. What a person set in it stays. */
export function passing(entry: unknown, variables: readonly Variable[], { client }: Section): unknown {
  if (!isTable(entry) || variables.length === 0) return entry;
  const { env, env_vars } = passedSchema.parse(entry);
  if (client === "Codex") {
    return { ...entry, env_vars: [...new Set([...env_vars, ...variables.map(({ name }) => name)])] };
  }
  // The default itself may be a secret, so it is applied on our side.
  const references = variables.map(({ name, reference, fallback }) => [
    name,
    fallback === undefined ? reference : `\${${name}:-}`,
  ]);
  return { ...entry, env: { ...Object.fromEntries(references), ...env } };
}

/** What an entry puts into its server's environment: by name, with the value where it gives one. */
export function environmentOf(entry: unknown): ReadonlyMap<unknown, unknown> {
  const { env, env_vars } = passedSchema.parse(entry);
  return new Map([...env_vars.map((name): [unknown, unknown] => [name, undefined]), ...Object.entries(env)]);
}
