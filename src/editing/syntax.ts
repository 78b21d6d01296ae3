/** The keys that lead to a value in a settings file. */
export type KeyPath = readonly string[];

/** A file format that can be edited without disturbing what is not edited. */
export interface Syntax {
  /** Throws a `LineError`, which quotes nothing: the text may hold secrets. */
  parse(text: string): unknown;
  /** Removes a key, and keeps every comment. */
  remove(text: string, path: KeyPath): string;
  /** Adds a key that is not there yet. */
  add(text: string, path: KeyPath, value: unknown): string;
}

/** A syntax error, and its line. */
export class LineError extends Error {
  readonly line: number;

  constructor(line: number, fault: string) {
    super(`line ${line} ${fault}`);
    this.line = line;
  }
}

/** From one offset in a text up to another. */
export type Span = readonly [start: number, end: number];

/** Whether a value is an object of named values. */
export function isTable(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The value at `path`, if there is one. */
export function valueAt(root: unknown, path: KeyPath): unknown {
  let value = root;
  for (const key of path) value = isTable(value) && Object.hasOwn(value, key) ? value[key] : undefined;
  return value;
}

/** Cuts out tokens, given in order, with the spaces after them and any line that this leaves blank. */
export function withoutTokens(text: string, tokens: readonly Span[]): string {
  // Neither format allows a raw NUL, so one can stand in for each cut.
  let marked = "";
  let from = 0;
  for (const [start, end] of tokens) {
    marked += `${text.slice(from, start)}\0`;
    from = end;
  }
  marked += text.slice(from);
  return marked.replace(/^[ \t]*\0[\0 \t]*(?:\r\n?|\n)/gm, "").replace(/\0[ \t]*/g, "");
}
