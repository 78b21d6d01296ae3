// Reads and changes one key of mastbound.yaml. An edit is checked whole before a byte is written.

import type { Machine } from "../config/machine.js";
import { loadProject, projectFile, requireConfig } from "../config/project.js";
import { isTextSetting } from "../config/settings.js";
import { parseSource } from "../config/source.js";
import { readText } from "../config/text.js";
import { json } from "../config/values.js";
import { MastboundError } from "../core/base/errors.js";
import { CONFIG_BYTES, tooLarge } from "../core/base/limits.js";
import { redact } from "../core/chain/redaction.js";
import { isObject, type Json, own, sameJson } from "../core/gate/json.js";
import { allOrNothing } from "../editing/transaction.js";
import { YamlEdit } from "../editing/yaml-edit.js";

const SEGMENT = /"([^"]+)"|[^."]+/g;
const KEY = /^(?:"[^"]+"|[^."]+)(?:\.(?:"[^"]+"|[^."]+))*$/;

/** What the file says under a key, with any secret replaced by its name; undefined if it does not say. */
export function getKey(config: string, machine: Machine, key: string): Json | undefined {
  const { source, secrets } = loadProject(config, machine);
  const data = json.parse(source.data);
  const value = valueAt(data, pathOf(key, data));
  return value === undefined ? undefined : redact(value, secrets);
}

/** Sets a key. A list or map is given as YAML, and anything else is text unless the key takes a number or a flag. */
export async function setKey(config: string, machine: Machine, key: string, text: string): Promise<void> {
  const isCollection = /^\s*[[{]/.test(text);
  const isPlain =
    /^(?:true|false)$/.test(text) || (Number.isFinite(Number(text)) && String(Number(text)) === text);
  const isText = (keys: readonly string[]) => isTextSetting([key, ...keys]);
  const value = isCollection || isPlain ? json.parse(parseSource(text, "the value", isText).data) : text;
  await change(config, machine, key, value).catch(async (error) => {
    if (!isPlain) throw error;
    await change(config, machine, key, text).catch(() => Promise.reject(error));
  });
}

/** Removes a key, and says whether it was there. */
export function unsetKey(config: string, machine: Machine, key: string): Promise<boolean> {
  return change(config, machine, key, undefined);
}

async function change(
  config: string,
  machine: Machine,
  key: string,
  value: Json | undefined,
): Promise<boolean> {
  const file = projectFile(config);
  requireConfig(file);
  const text = readText(file, CONFIG_BYTES);
  const before = json.parse(parseSource(text, file).data);
  const whole = pathOf(key, before);
  if (value === undefined && valueAt(before, whole) === undefined) return false;
  const path = value === undefined ? emptiedBy(whole, before) : whole;
  const edited = editedText(text, file, path, value, withValue(before, path, value));
  if (Buffer.byteLength(edited) > CONFIG_BYTES) throw tooLarge(file, CONFIG_BYTES);
  loadProject(file, machine, { ...parseSource(edited, file), locate: () => "nothing was changed" });
  await allOrNothing(async (changes) => changes.write(file, edited));
  return true;
}

/**
 * Applies an edit and checks the result. Through an anchor, alias or merge, it could change more than its
 * key, or nothing.
 */
function editedText(
  text: string,
  file: string,
  path: readonly string[],
  value: Json | undefined,
  wanted: Json | undefined,
): string {
  let cause: unknown;
  try {
    const edit = new YamlEdit(text, file);
    if (value === undefined) edit.deleteIn(path);
    else edit.setIn(path, value);
    const edited = edit.toString();
    if (sameJson(json.parse(parseSource(edited, file).data), wanted)) return edited;
  } catch (error) {
    cause = error;
  }
  const hint = "It is shared through a YAML anchor, or is laid out oddly. Edit the file by hand.";
  throw new MastboundError("bad_config", `${path.join(".")} cannot be changed by itself in ${file}`, hint, {
    cause,
  });
}

/** A dotted key as the file spells it. A name that holds dots is found if it is there, and may be quoted if it is new. */
function pathOf(key: string, data: Json): string[] {
  if (!KEY.test(key))
    throw new MastboundError("bad_input", `${key} is not a key`, "Write it as agent.reviewer, say.");
  const words = Array.from(key.matchAll(SEGMENT), ([word, quoted]) => quoted ?? word);
  const path: string[] = [];
  while (words.length > 0) {
    const held = valueAt(data, path);
    const keys = held !== undefined && isObject(held) ? Object.keys(held) : [];
    const names = words.map((_, at) => words.slice(0, words.length - at).join("."));
    const spelled = (name: string) =>
      keys.find((one) => one === name) ?? keys.find((one) => one.toLowerCase() === name.toLowerCase());
    const at = names.findIndex(spelled);
    const isNewLabel = path.join().toLowerCase() === "labels" && !words[0]?.includes(".");
    const name = words.splice(0, at === -1 ? (isNewLabel ? 2 : 1) : words.length - at).join(".");
    path.push(spelled(name) ?? name);
  }
  const parents = path.map((_, depth) => valueAt(data, path.slice(0, depth)) ?? {});
  if (parents.every(isObject)) return path;
  throw new MastboundError(
    "bad_input",
    `${key} leads into a value that has no keys`,
    "Name the whole value.",
  );
}

/** The outermost key that holds nothing else, so that no empty map is left behind. */
function emptiedBy(path: readonly string[], data: Json): readonly string[] {
  const parent = path.slice(0, -1);
  const alone = parent.length > 0 && Object.keys(valueAt(data, parent) ?? {}).length === 1;
  return alone ? emptiedBy(parent, data) : path;
}

function valueAt(data: Json | undefined, [first, ...rest]: readonly string[]): Json | undefined {
  if (first === undefined) return data;
  return data !== undefined && isObject(data) ? valueAt(own(data, first), rest) : undefined;
}

function withValue(
  data: Json | undefined,
  [first, ...rest]: readonly string[],
  value: Json | undefined,
): Json | undefined {
  if (first === undefined) return value;
  const held = data !== undefined && isObject(data) ? data : {};
  const inner = withValue(own(held, first), rest, value);
  const others = Object.entries(held).filter(([key]) => key !== first);
  return Object.fromEntries(inner === undefined ? others : [...others, [first, inner]]);
}
