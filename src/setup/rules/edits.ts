import { z } from "zod";
import { withChanges, withItem, withoutItem } from "../../editing/jsonc.js";
import { type SettingsFile, withText } from "../../editing/settings-file.js";
import { valueAt } from "../../editing/syntax.js";

const path = z.array(z.string()).readonly();

/** One change to a file of rules. It is stored, so that it can be taken back from a file that has changed since. */
export const ruleEditSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("item"), path, value: z.string() }),
  z.object({ kind: z.literal("matcher"), path, before: z.string(), after: z.string() }),
  z.object({ kind: z.literal("text"), text: z.string() }),
]);

/** See `ruleEditSchema`. */
export type RuleEdit = z.output<typeof ruleEditSchema>;

/** The file with an edit made. */
export function withEdit(settings: SettingsFile, edit: RuleEdit): SettingsFile {
  switch (edit.kind) {
    case "item":
      return withText(settings, withItem(settings.text, edit.path, edit.value));
    case "matcher":
      return withMatcher(settings, edit.path, edit.before, edit.after);
    case "text":
      return withText(settings, settings.text + edit.text);
  }
}

/** The file with an edit taken back, if it is still there. */
export function withoutEdit(settings: SettingsFile, edit: RuleEdit): SettingsFile {
  switch (edit.kind) {
    case "item": {
      const at = listAt(settings.data, edit.path).indexOf(edit.value);
      return at === -1 ? settings : withText(settings, withoutItem(settings.text, [...edit.path, at]));
    }
    case "matcher":
      return withMatcher(settings, edit.path, edit.after, edit.before);
    case "text":
      return withText(settings, settings.text.replace(edit.text, ""));
  }
}

/** The list at a path, or an empty one. */
export function listAt(data: unknown, at: readonly string[]): readonly unknown[] {
  const value = valueAt(data, at);
  return Array.isArray(value) ? value : [];
}

function withMatcher(
  settings: SettingsFile,
  list: readonly string[],
  from: string,
  to: string,
): SettingsFile {
  const at = listAt(settings.data, list).findIndex((hook) => valueAt(hook, ["matcher"]) === from);
  return at === -1
    ? settings
    : withText(settings, withChanges(settings.text, from, to, [...list, at, "matcher"]));
}
