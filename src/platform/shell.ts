/** A text as one word of a shell command. */
export function shellWord(text: string): string {
  return process.platform === "win32" ? `"${text}"` : `'${text.replaceAll("'", "'\\''")}'`;
}

/** Words as a command line. Only those that need it are quoted, since a person may read it. */
export function commandLine(words: readonly string[]): string {
  return words.map((word) => (/^[\w@%+:,./-]+$/.test(word) ? word : shellWord(word))).join(" ");
}
