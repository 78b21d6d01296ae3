// Mistakes that come with pasted text. They are hard to see, and a parser's own message names something else.

/** A mistake in one line of a file, which counts from 1. */
export interface Slip {
  readonly line: number;
  readonly cause: string;
  readonly fix: string;
}

/** How far below the line that a parser blames its cause may be. */
const LINES_BELOW = 2;

/** The cause and the fix for a space that only looks like one. */
export const ODD_SPACE = [
  "it holds a no-break space, or another unusual one",
  "Type a plain space there.",
] as const;

const SLIPS: readonly (readonly [RegExp, string, string])[] = [
  [/^(?:```|~~~)/, "it holds a Markdown code fence", "Remove the lines of ``` around it."],
  [/^[ \t-]*(?:["']?[\w.$-]+["']? ?(?:[:=] ?)?)?[^\S \t]/, ...ODD_SPACE],
  [/(?:^|[:=,[{])[ \t]*[“”‘’]/, "it holds curly quotes", 'Type straight ones, such as ".'],
];

/** Finds the slip that explains a YAML syntax error at this line. Without its space, a key and value are one text. */
export function yamlSlipIn(text: string, line: number): Slip | undefined {
  const written = text.split(/\r\n?|\n/, line)[line - 1] ?? "";
  const isJoined = /^[ -]*[\w.$]+:(?!\/\/)\S/.test(written.slice(0, 200));
  const joined = { line, cause: "it has no space after its key's colon", fix: "Write it as `key: value`." };
  return slipIn(text, line) ?? (isJoined ? joined : undefined);
}

/** Finds the slip that explains a syntax error at this line, or anywhere if the line is not known. */
export function slipIn(text: string, blamed?: number): Slip | undefined {
  const first = blamed ?? 1;
  const lines = text.split(/\r\n?|\n/, blamed && blamed + LINES_BELOW).slice(first - 1);
  for (const [at, written] of lines.entries()) {
    const [, cause, fix] = SLIPS.find(([pattern]) => pattern.test(written.slice(0, 200))) ?? [];
    if (cause && fix) return { line: first + at, cause, fix };
  }
  return undefined;
}
