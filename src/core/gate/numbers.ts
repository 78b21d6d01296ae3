/**
 * A JSON number that a double may change, such as a 64-bit id, kept as it was written. Read and write whatever may
 * hold one with `parseJson` and `jsonText`.
 */
export class ExactNumber {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }

  toString(): string {
    return this.text;
  }

  /** `JSON.stringify` cannot write it as a number. As a string it keeps its digits, which suits a log or a key. */
  toJSON(): string {
    return this.text;
  }
}

/** Whether a value is a number, of either kind. `String` gives its JSON. */
export function isNumber(value: unknown): value is number | ExactNumber {
  return typeof value === "number" || value instanceof ExactNumber;
}

/** Whether a number lies between two bounds. An `ExactNumber` that rounds to a bound counts as outside. */
export function isBetween(value: number | ExactNumber, min: number, max: number): boolean {
  if (typeof value === "number") return value >= min && value <= max;
  return Number(value.text) > min && Number(value.text) < max;
}
