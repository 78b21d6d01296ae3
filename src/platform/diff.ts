import { readFileSync, statSync } from "node:fs";
import { structuredPatch } from "diff";
import { decodeText } from "../core/base/decoding.js";
import { sha256 } from "../core/base/digest.js";
import type { Change, TextSource } from "../core/base/documents.js";
import { MESSAGE_BYTES } from "../core/base/limits.js";
import { valuesAt } from "../core/gate/fields.js";
import type { JsonObject } from "../core/gate/json.js";

const PATIENCE = 1000;

/** A change, as the lines of a unified diff. */
export interface Diff {
  readonly title: string;
  readonly lines: readonly string[];
}

/** The diff for a card. It is drawn only from the exact content that was sealed. */
export function diffOf(change: Change, args: JsonObject): Diff {
  if (!change.more?.length) return diffOfOne(change, args);
  const diffs = [change, ...change.more].map((each) => diffOfOne(each, args));
  return {
    title: `${diffs.length} files`,
    lines: diffs.flatMap(({ title, lines }) => [`@@ ${JSON.stringify(title)} @@`, ...lines]),
  };
}

function diffOfOne({ title, before, after }: Change, args: JsonObject): Diff {
  const [old, now] = [textOf(before, args), textOf(after, args)];
  if (old !== undefined && now !== undefined) return { title, lines: diffLines(old, now) };
  return {
    title,
    lines: ["There is no diff: the file is not text, is very large, or has changed since the ask."],
  };
}

/** The lines of a unified diff. Where finding the shortest would take long, all is shown as replaced. */
export function diffLines(before: string, after: string): string[] {
  const [old = "", now = ""] = [before, after].map((text) => text.replaceAll("\r\n", "\n"));
  const patch = structuredPatch("", "", old, now, "", "", { context: 3, timeout: PATIENCE });
  const whole = (sign: string, text: string) => text.split("\n").map((line) => sign + line);
  if (patch === undefined) return [...whole("-", old), ...whole("+", now)];
  return patch.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
    ...lines,
  ]);
}

function textOf(source: TextSource, args: JsonObject): string | undefined {
  if ("text" in source) return source.text;
  if ("arg" in source) return valuesAt(args, source.arg).find((value) => typeof value === "string");
  try {
    const stats = statSync(source.file);
    const bytes = stats.isFile() && stats.size <= MESSAGE_BYTES ? readFileSync(source.file) : undefined;
    return bytes && sha256(bytes) === source.digest ? decodeText(bytes, source.file) : undefined;
  } catch {
    return undefined;
  }
}
