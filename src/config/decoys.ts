// How a tripwire's value is looked for in a call. The gate is told only whether one was found.
import { withoutInvisible } from "../fence/invisible.js";
import { normalized } from "../fence/normalized.js";
import type { Call } from "../gate/call.js";
import { isList, isObject, type Json } from "../gate/json.js";

const ESCAPED_ASCII = /%([2-7][\da-f])/g;

/** A text as decoys are compared: letter case, compatibility forms and invisible characters make no difference. */
export function asCompared(text: string): string {
  return normalized(withoutInvisible(text), "NFKC").toLowerCase();
}

/** The first of these whose value stands anywhere in a call: in its name, or in any key, text or number. */
export function decoyIn<Decoy extends { readonly value?: string }>(
  { name, args }: Pick<Call, "name" | "args">,
  decoys: readonly Decoy[],
): Decoy | undefined {
  if (decoys.length === 0) return undefined;
  const texts = [name];
  collect(args, texts);
  const written = asCompared(texts.join("\n"));
  const decoded = written.replace(ESCAPED_ASCII, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
  const forms = decoded === written ? [written] : [written, decoded.toLowerCase()];
  return decoys.find(({ value }) => value !== undefined && forms.some((form) => form.includes(value)));
}

function collect(value: Json, texts: string[]): void {
  if (isList(value)) {
    for (const item of value) collect(item, texts);
  } else if (isObject(value)) {
    for (const [key, inner] of Object.entries(value)) {
      texts.push(key);
      collect(inner, texts);
    }
  } else {
    texts.push(String(value));
  }
}
