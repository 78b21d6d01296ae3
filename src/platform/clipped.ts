/** Cuts a text that is longer than `longest`, and ends it with `…`. */
export function clipped(text: string, longest: number): string {
  return text.length > longest ? `${text.slice(0, longest).toWellFormed()}…` : text;
}
