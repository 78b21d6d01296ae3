// Reads a shell line as far as that can be done without running it.

const TOKEN = /'[^']*'?|"(?:[^"\\]|\\.)*"?|\\.?|\d?[<>]&[\d-]|&>|[\n;&|()`]|[^\S\n]+|[^\s'"\\;&|()`]+/gsy;

/** The words of each simple command in a line, with quotes taken off and nothing expanded. */
export function simpleCommands(line: string): string[][] {
  const commands: string[][] = [[]];
  let word: string | undefined;
  for (const tokens = new RegExp(TOKEN); tokens.lastIndex < line.length; ) {
    if (word === undefined && line[tokens.lastIndex] === "#") {
      const end = line.indexOf("\n", tokens.lastIndex);
      tokens.lastIndex = end === -1 ? line.length : end;
      continue;
    }
    const [token] = tokens.exec(line) ?? [];
    if (token === undefined) break;
    if (token === "\\\n") continue;
    if (!/^[\s;&|()`]/.test(token) || token === "&>") {
      word = (word ?? "") + unquoted(token);
      continue;
    }
    if (word !== undefined) commands.at(-1)?.push(word);
    word = undefined;
    if (!/^[^\S\n]/.test(token)) commands.push([]);
  }
  if (word !== undefined) commands.at(-1)?.push(word);
  return commands.filter((words) => words.length > 0);
}

function unquoted(token: string): string {
  if (token.startsWith("'")) return token.replace(/^'|'$/g, "");
  if (token.startsWith('"')) return token.replace(/^"|"$/g, "").replace(/\\(["\\$`])/g, "$1");
  return token.replace(/^\\/, "");
}
