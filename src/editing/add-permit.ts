import { isSeq } from "yaml";
import { parseSource } from "../config/source.js";
import { json } from "../config/values.js";
import { MastboundError } from "../core/base/errors.js";
import { sameJson } from "../core/gate/json.js";
import type { Condition, Permit } from "../core/gate/permits/terms.js";
import { masked, unmaskedText } from "../platform/number-mask.js";
import { pathFrom } from "./paths.js";
import { itemText, type Layout, YamlEdit } from "./yaml-edit.js";

/** A permit as a person would write it in a declaration. */
export type PermitText = Readonly<Record<string, unknown>>;

/** The written form of a permit whose conditions name no origin. A folder inside the config's `folder` is made relative. */
export function permitText({ tools, args, may_carry, times }: Permit, folder: string): PermitText {
  const single = <T>(list: readonly T[]) => (list.length === 1 ? list[0] : list);
  const written = (condition: Condition) =>
    typeof condition === "object" && condition.under
      ? { ...condition, under: condition.under.map((path) => pathFrom(folder, path)) }
      : condition;
  const conditions = Object.entries(args === "any" ? {} : args).map(([name, list]) => [
    name,
    single(list.map(written)),
  ]);
  return {
    tools,
    args: args === "any" ? args : Object.fromEntries(conditions),
    ...(may_carry.length > 0 && { may_carry }),
    ...(times !== undefined && { times }),
  };
}

/** The YAML layout of a permit: one condition per line, and escaped, since an agent may have written the values. */
const LAYOUT: Layout = { oneLine: (depth, value) => depth > 1 || isSeq(value), escaped: true, tight: true };

/** A permit as one item of a YAML list. */
export function permitYaml(permit: PermitText): string {
  return unmaskedText(itemText(masked(permit), LAYOUT));
}

/** A declaration's text with one more permit, unless it has that exact one. The other lines stay as they were. */
export function withPermit(text: string, file: string, permit: PermitText): string {
  const before = permitsIn(text, file);
  const edit = new YamlEdit(text, file);
  edit.append("permits", masked(permit), LAYOUT);
  const edited = unmaskedText(String(edit));
  const after = permitsIn(edited, file);
  const added = json.parse(permit);
  if (before?.some((held) => sameJson(held, added))) return text;
  if (!sameJson(after, [...(before ?? []), added])) {
    const hint = "Write `permits:` there as a plain list, or add the permit by hand.";
    throw new MastboundError("bad_config", `a permit cannot be added to ${file} as it is laid out`, hint);
  }
  return edited;
}

function permitsIn(text: string, file: string) {
  const entries = Object.entries(Object(parseSource(text, file).data));
  return [json.parse(entries.find(([key]) => key.toLowerCase() === "permits")?.[1] ?? [])].flat();
}
