/** A text as one word of a shell command. */
export function shellWord(text: string): string {
  return process.platform === "win32" ? `"${text}"` : `'${text.replaceAll("'", "'\\''")}'`;
}

/** Where the programs are looked for that Mastbound itself needs. Not the PATH, which may begin in the workspace. */
export const SYSTEM_PATH = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];

/** Words as a command line. Only those that need it are quoted, since a person may read it. */
export function commandLine(words: readonly string[]): string {
  return words.map((word) => (/^[\w@%+:,./-]+$/.test(word) ? word : shellWord(word))).join(" ");
}
