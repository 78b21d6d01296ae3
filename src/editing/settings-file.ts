import { readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { slipIn } from "../config/slips.js";
import { encodedLike, readText } from "../config/text.js";
import { decodeText, lineEnding } from "../core/base/decoding.js";
import { MastboundError } from "../core/base/errors.js";
import { NESTING_LEVELS, nestsDeeperThan, tooDeep } from "../core/base/limits.js";
import { jsonc } from "./jsonc.js";
import { isTable, type KeyPath, LineError, type Syntax, valueAt } from "./syntax.js";
import { toml } from "./toml.js";

/** The size limit of a client's settings file. It is high, since Claude Code keeps its history beside its servers. */
const SETTINGS_BYTES = 64 * 1024 * 1024;

/** A client's settings, as they stood when they were read. */
export interface SettingsFile {
  readonly file: string;
  readonly bytes: Buffer;
  readonly text: string;
  readonly data: unknown;
}

/** A key in a client's settings, with a value. */
export type Setting = readonly [path: KeyPath, value: unknown];

/** Changes to one list of servers: a value sets that server, and `undefined` removes it. */
export type ServerEdits = ReadonlyMap<string, unknown>;

/** Reads a client's settings: TOML if the name says so, and otherwise JSON with comments. */
export function readSettings(file: string): SettingsFile {
  const text = readText(file, SETTINGS_BYTES);
  return { file, bytes: readFileSync(file), text, data: parsed(file, text) };
}

/** The settings that these bytes would be, were they in `file`. */
export function settingsFrom(file: string, bytes: Buffer): SettingsFile {
  const text = decodeText(bytes, file);
  return { file, bytes, text, data: parsed(file, text) };
}

/** The file with another text, in the encoding that it had. */
export function withText({ file, bytes }: SettingsFile, text: string): SettingsFile {
  return settingsFrom(file, encodedLike(bytes, text));
}

/** The servers listed at `path`, by name. */
export function serversIn({ data }: SettingsFile, path: KeyPath): Map<string, unknown> {
  const servers = valueAt(data, path);
  return new Map(isTable(servers) ? Object.entries(servers) : []);
}

/** The file with some servers changed. Its comments, encoding, line endings and other settings stay. */
export function withServers(settings: SettingsFile, path: KeyPath, edits: ServerEdits): SettingsFile {
  const syntax = syntaxOf(settings.file);
  const expected = serversIn(settings, path);
  try {
    let { text } = settings;
    for (const [name, value] of edits) {
      text = syntax.remove(text, [...path, name]);
      if (value === undefined) expected.delete(name);
      else {
        text = syntax.add(text, [...path, name], value);
        expected.set(name, value);
      }
    }
    const edited = withText(settings, text);
    if (isDeepStrictEqual(serversIn(edited, path), expected)) return edited;
  } catch {
    // Reported below: whatever went wrong, the fix is the same.
  }
  throw new MastboundError(
    "bad_input",
    `the servers in ${settings.file} cannot be edited safely`,
    `Give each server one entry of its own under ${path.join(".")}, and no name twice.`,
  );
}

/** The JSON file with this setting. A switch is turned on, and any other value that the person has set stays. */
export function withSetting(settings: SettingsFile, [path, value]: Setting): SettingsFile {
  const held = valueAt(settings.data, path);
  if (held === value || (held !== undefined && value !== true)) return settings;
  const above = valueAt(settings.data, path.slice(0, -1));
  if (above === undefined || isTable(above)) return withText(settings, jsonc.add(settings.text, path, value));
  const message = `${path.join(".")} cannot be set in ${settings.file}`;
  throw new MastboundError("bad_input", message, `Make ${path.slice(0, -1).join(".")} an object.`);
}

function syntaxOf(file: string): Syntax {
  return /\.toml$/i.test(file) ? toml : jsonc;
}

function parsed(file: string, text: string): unknown {
  let data: unknown;
  try {
    data = syntaxOf(file).parse(text);
  } catch (error) {
    if (error instanceof RangeError) throw tooDeep(file);
    if (!(error instanceof LineError)) throw error;
    const slip = slipIn(text, error.line);
    if (slip) throw new MastboundError("bad_input", `${file}:${slip.line}: ${slip.cause}`, slip.fix);
    if (syntaxOf(file) === toml && lineEnding(text) === "\r")
      throw new MastboundError("bad_input", `${file}: its lines end in CR alone`, "Save it with LF or CRLF.");
    throw new MastboundError("bad_input", `${file}: ${error.message}`, "Mend the file there, and try again.");
  }
  if (nestsDeeperThan(data, NESTING_LEVELS)) throw tooDeep(file);
  return data;
}
