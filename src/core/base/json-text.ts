// JSON in which no number is rounded. The engine still parses and writes it: only the numbers are exchanged.
// It needs nothing of Node, so the console uses it too.
import { ExactNumber, isNumber } from "../gate/json.js";

/** Matches a number with more than 15 digits, or a three-digit exponent. Only such numbers can be rounded. */
const MAY_ROUND = /(?:^|[:,[])\s*-?\d(?:[\d.]{15}|[\d.]*[eE][+-]?\d{3})/;
const ESCAPE_QUOTE_OR_NUMBER = /\\.|"|-?\d[\d.eE+-]*/g;
const NUMBER = /^-?(0|[1-9]\d*)(?:\.(\d+))?([eE][+-]?\d+)?$/;
const MOST_DOUBLE_DIGITS = 17;

/** As `JSON.parse`, but a number that a double may change becomes an `ExactNumber`. */
export const parseJson: (text: string) => ReturnType<typeof JSON.parse> = (text) => {
  const rounded: unknown = JSON.parse(text);
  const quoted = withLongNumbers(text, (number) => `"${number}"`);
  return quoted === text ? rounded : merged(rounded, JSON.parse(quoted));
};

/** As `JSON.stringify`, but an `ExactNumber` is written as the number that it is. */
export function jsonText(value: unknown, indent?: number): string {
  return writtenExactly(value, (plain) => JSON.stringify(plain, null, indent));
}

/**
 * Serializes a value with `write`, which does not support `ExactNumber`. Numbers are passed to it as indexes,
 * and their digits are put back afterwards.
 */
export function writtenExactly(value: unknown, write: (plain: unknown) => string): string {
  if (!holdsExactNumber(value)) return write(value);
  const numbers: string[] = [];
  const indexed = withLeaves(value, (leaf) =>
    leaf instanceof ExactNumber || Number.isFinite(leaf) ? numbers.push(String(leaf)) - 1 : leaf,
  );
  return withNumbers(write(indexed), (index) => numbers[Number(index)] ?? index);
}

/** Whether there is an `ExactNumber` anywhere in a value. */
export function holdsExactNumber(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (value instanceof ExactNumber) return true;
  for (const inner of Array.isArray(value) ? value : Object.values(value))
    if (typeof inner === "object" && holdsExactNumber(inner)) return true;
  return false;
}

/** Deep-copies arrays and objects, and applies `change` to every other value in them. */
export function withLeaves(value: unknown, change: (leaf: unknown) => unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => withLeaves(item, change));
  if (typeof value !== "object" || value === null || isNumber(value) || value instanceof Date)
    return change(value);
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, withLeaves(inner, change)]));
}

/** JSON text, with each number that a double may change replaced. */
export function withLongNumbers(text: string, replace: (number: string) => string): string {
  if (!MAY_ROUND.test(text)) return text;
  return withNumbers(text, (number) => (isLongNumber(number) ? replace(number) : number));
}

/** Whether a text is a JSON number that a double may change: a whole one past 2^53, or any with too many digits. */
export function isLongNumber(text: string): boolean {
  const [, whole, fraction, exponent] = NUMBER.exec(text) ?? [];
  if (whole === undefined) return false;
  const double = Math.abs(Number(text));
  if (fraction === undefined && exponent === undefined) return !Number.isSafeInteger(double);
  const digits = /[1-9](?:\d*[1-9])?/.exec(whole + (fraction ?? ""))?.[0];
  if (digits === undefined) return false;
  if (digits.length > MOST_DOUBLE_DIGITS) return true;
  // C writes 0.1 as 0.10000000000000001. Those are a double's own digits, and mean that double.
  const spellings = [double.toExponential(), double.toExponential(digits.length - 1)];
  return !spellings.some((spelling) => spelling.replace(/\.|e.*/g, "") === digits);
}

function withNumbers(text: string, replace: (number: string) => string): string {
  const parts: string[] = [];
  let done = 0;
  let inString = false;
  for (const { 0: token, index } of text.matchAll(ESCAPE_QUOTE_OR_NUMBER)) {
    if (token === '"') inString = !inString;
    const replaced = inString || token === '"' ? token : replace(token);
    if (replaced === token) continue;
    parts.push(text.slice(done, index), replaced);
    done = index + token.length;
  }
  return parts.join("") + text.slice(done);
}

/** Merges two parses of one text, the second with its long numbers quoted. Each difference is an `ExactNumber`. */
function merged(rounded: unknown, quoted: unknown): unknown {
  const root = { value: rounded };
  // No recursion, since nobody has yet checked how deeply it nests.
  const pairs = [[Object(root), Object({ value: quoted })]];
  for (let pair = pairs.pop(); pair; pair = pairs.pop()) {
    const [holder, twin] = pair;
    for (const key of Array.isArray(holder) ? holder.keys() : Object.keys(holder)) {
      if (typeof holder[key] !== typeof twin[key]) holder[key] = new ExactNumber(twin[key]);
      else if (typeof holder[key] === "object" && holder[key] !== null) pairs.push([holder[key], twin[key]]);
    }
  }
  return root.value;
}
