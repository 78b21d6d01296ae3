import { isAbsolute, resolve } from "node:path";
import { parseEnv } from "node:util";
import { z } from "zod";
import { readText } from "../../config/text.js";
import { scalarText } from "../../config/values.js";
import { withoutLoneReturns } from "../../core/base/decoding.js";
import { messageOf } from "../../core/base/errors.js";
import { CONFIG_BYTES } from "../../core/base/limits.js";
import { handedToContainer } from "./carried.js";
import type { Section, Shell } from "./clients.js";
import { type ClientSignIn, signInFrom } from "./sign-in.js";
import { filledIn, fromEnvironment, Immovable, type Template, templateOf } from "./variables.js";

/** Settings by name. */
export type Templates = ReadonlyMap<string, Template>;

/** How a client starts or reaches a server, whichever client's spelling it came in. */
export type ClientServer =
  | {
      readonly kind: "stdio";
      readonly command: Template;
      readonly args: readonly Template[];
      readonly env: Templates;
      /** Absolute, if the settings give or imply one. */
      readonly cwd?: string;
    }
  | {
      readonly kind: "http";
      readonly url: Template;
      readonly headers: Templates;
      readonly oauth?: ClientSignIn;
    };

const texts = z
  .record(z.string(), scalarText.nullable())
  .nullish()
  .transform((given) =>
    Object.entries(given ?? {}).flatMap(([key, text]) => (text === null ? [] : [{ key, text }])),
  );

const forwarded = z.union([z.string(), z.object({ name: z.string() }).transform(({ name }) => name)]);

const entrySchema = z.looseObject({
  type: z.string().trim().toLowerCase().optional(),
  command: z.string().trim().optional(),
  args: z.array(scalarText).nullish(),
  env: texts,
  envFile: z.string().optional(),
  env_vars: z.array(forwarded).default([]),
  cwd: z.string().optional(),
  url: z.string().trim().optional(),
  httpUrl: z.string().trim().optional(),
  headers: texts,
  http_headers: texts,
  env_http_headers: texts,
  bearer_token_env_var: z.string().optional(),
});

type Entry = z.output<typeof entrySchema>;

const TRANSPORT = /^(?:stdio|local|sse|http|streamable[-_]?http)$/;

/** Reads one entry of a client's list. Throws `Immovable` if the gateway could not stand in for the client. */
export function serverFrom(value: unknown, section: Section, shell: Shell): ClientServer {
  const parsed = entrySchema.safeParse(value);
  if (!parsed.success) {
    throw new Immovable(`its ${parsed.error.issues[0]?.path.join(".") || "entry"} is not of the usual form`);
  }
  const entry = parsed.data;
  if (entry.type && !TRANSPORT.test(entry.type)) throw new Immovable("its type is neither stdio nor http");
  if (entry.sandboxEnabled === true)
    throw new Immovable("moving it would take it out of the client's sandbox");
  const read = (text: string) => templateOf(text, section, shell);
  const url = entry.httpUrl || entry.url;
  if (url && entry.command) throw new Immovable("it has both a command and a URL");
  if (url)
    return { kind: "http", url: read(url), headers: headersOf(entry, read), oauth: signInFrom(entry, read) };
  if (!entry.command) throw new Immovable("it has neither a command nor a URL");
  // Only these two can be told to hand the gateway a variable that may not be set.
  const inherits = section.client === "Claude Code" || section.client === "Gemini CLI";
  const inherited =
    inherits && !entry.envFile ? handedToContainer(entry.args ?? []).filter((name) => shell.env[name]) : [];
  const place = (key: string, text: string) => placeOf(key, read(text), section, shell);
  return {
    kind: "stdio",
    command: read(entry.command),
    args: (entry.args ?? []).map(read),
    env: new Map<string, Template>([
      ...(entry.envFile ? envFileAt(place("envFile", entry.envFile)) : []),
      // These are handed on only when they are set.
      ...[...entry.env_vars, ...inherited].map((name): [string, Template] => [
        name,
        [{ ...fromEnvironment(name), fallback: "" }],
      ]),
      ...entry.env.map(({ key, text }): [string, Template] => [key, read(text)]),
    ]),
    cwd: entry.cwd ? place("cwd", entry.cwd) : section.project,
  };
}

function headersOf(entry: Entry, read: (text: string) => Template): Templates {
  const headers = new Map<string, Template>();
  for (const { key, text } of [...entry.headers, ...entry.http_headers]) headers.set(key, read(text));
  for (const { key, text } of entry.env_http_headers) headers.set(key, [fromEnvironment(text)]);
  const bearer = entry.bearer_token_env_var;
  if (bearer) headers.set("Authorization", ["Bearer ", fromEnvironment(bearer)]);
  return headers;
}

function placeOf(key: string, template: Template, { project }: Section, shell: Shell): string {
  const path = filledIn(template, shell.env)?.replace(/^~(?=$|[\\/])/, () => shell.home);
  if (path === undefined) throw new Immovable(`its ${key} needs a variable that is not set`);
  return isAbsolute(path) ? path : resolve(project ?? shell.cwd, path);
}

function envFileAt(file: string): [string, Template][] {
  try {
    const variables = parseEnv(withoutLoneReturns(readText(file, CONFIG_BYTES)));
    return Object.entries(variables).map(([key, text]) => [key, [String(text)]]);
  } catch (error) {
    throw new Immovable(`its envFile cannot be used: ${messageOf(error)}`);
  }
}
