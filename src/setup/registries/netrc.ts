// The logins in a `.netrc`, which pip and uv use for an index whose address has none.

/** A quoted word, a comment, or a plain word. A backslash escapes the next character. */
const WORD = /"((?:\\.|[^"\\])*)"|#.*|((?:\\.|\S)+)/g;

/** A macro goes on to the next empty line. */
const MACRO = /^[ \t]*macdef\b.*(?:\r?\n.*\S.*)*/gm;

/** Returns each entry's fields by its host, in small letters. The `default` entry has the empty host. */
export function parseNetrc(text: string): Record<string, Record<string, string>> {
  const words = [...text.replace(MACRO, "").matchAll(WORD)]
    .flatMap(([, quoted, plain]) => (quoted ?? plain)?.replace(/\\(.)/g, "$1") ?? [])
    .values();
  const entries = new Map<string, Record<string, string>>();
  let fields: Record<string, string> = {};
  for (const word of words) {
    const value = word === "default" ? "" : (words.next().value ?? "");
    if (word === "machine" || word === "default") {
      fields = {};
      entries.set(value.toLowerCase(), fields);
    } else fields[word === "user" ? "login" : word] = value;
  }
  return Object.fromEntries(entries);
}
