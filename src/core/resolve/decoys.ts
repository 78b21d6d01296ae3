// How a tripwire's value is looked for in a call. The gate is told only whether one was found.
import { withoutInvisible } from "../fence/invisible.js";
import { normalized } from "../fence/normalized.js";
import type { Call } from "../gate/call.js";
import { isList, isObject, type Json } from "../gate/json.js";

/** Matches percent escapes. The length is bounded, since a longer run would overflow the matcher's stack. */
const ESCAPES = /(?:%[\da-f]{2}){1,10000}/gi;

/** The minimum length of a decoy, not counting spaces. Shorter values appear in honest calls by chance. */
export const SHORTEST_DECOY = 8;

/** Removes spaces and tabs. Line ends stay, since they also separate a call's texts. */
export function withoutSpaces(text: string): string {
  return text.replace(/[ \t]/g, "");
}

/** Normalizes a text for comparing with decoys: case, compatibility forms and invisible characters are ignored. */
export function asCompared(text: string): string {
  return normalized(withoutInvisible(text), "NFKC").toLowerCase();
}

/** Returns the first decoy whose value appears anywhere in a call: in its name, or in any key, text or number. */
export function decoyIn<Decoy extends { readonly value?: string }>(
  { name, args }: Pick<Call, "name" | "args">,
  decoys: readonly Decoy[],
): Decoy | undefined {
  if (decoys.length === 0) return undefined;
  const texts = [name];
  collect(args, texts);
  const written = texts.join("\n");
  const spellings = new Set([written, percentDecoded(written), percentDecoded(written.replaceAll("+", " "))]);
  const forms = [...spellings].map(asCompared);
  const joined = forms.map(withoutSpaces);
  return decoys.find(({ value }) => {
    if (value === undefined) return false;
    const bare = withoutSpaces(value);
    // Release 0.1.0 counted spaces towards a value's length.
    if (bare.length < SHORTEST_DECOY) return forms.some((form) => form.includes(value));
    return joined.some((form) => form.includes(bare));
  });
}

/** Unlike `decodeURIComponent`, this is not put off by one escape that is broken. */
function percentDecoded(text: string): string {
  return text.replace(ESCAPES, (run) => Buffer.from(run.replaceAll("%", ""), "hex").toString());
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
