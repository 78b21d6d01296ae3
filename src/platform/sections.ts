/** Lines under a heading, for a terminal or a page. With no lines it says `otherwise`, or is left out. */
export interface Section {
  readonly heading: string;
  readonly lines: readonly string[];
  readonly otherwise?: string;
}

/** A section. */
export function headed(heading: string, lines: readonly string[], otherwise?: string): Section {
  return { heading, lines, otherwise };
}
