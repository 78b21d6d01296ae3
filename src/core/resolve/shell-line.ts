// Reads a shell line as far as that can be done without running it.
import { forEachChild, parse, type SyntaxNode } from "unbash";

/** The syntax that means the same in every shell, and expands nothing. */
const LITERAL = new Set<SyntaxNode["type"]>([
  "Script",
  "Statement",
  "AndOr",
  "Pipeline",
  "Subshell",
  "CompoundList",
  "Command",
  "Redirect",
  "FileDescriptor",
  "Word",
  "Literal",
  "SingleQuoted",
  "DoubleQuoted",
]);

/** How many substitutions inside each other are read. The parser reads the rest of the line anew for each. */
const MOST_NESTED = 8;

/** What a shell line holds. */
export interface ShellLine {
  /** The words of each simple command, nested ones too, with quotes taken off. Assignments count, redirections do not. */
  readonly commands: readonly (readonly string[])[];
  /** The names of the files that it redirects from, and the texts of its here-documents. */
  readonly inputs: readonly string[];
  /** Whether those words are all that it does: it parses, and has no expansion, pattern, escape or here-document. */
  readonly isLiteral: boolean;
  /** Whether it nests so deep that some commands may be missing. */
  readonly isCut: boolean;
}

/** Parses a line as bash would. Of one that is malformed, it returns what it can. */
export function readShellLine(line: string): ShellLine {
  const [commands, inputs]: [string[][], string[]] = [[], []];
  // The client's shell may be fish, which reads a backslash in single quotes.
  let isLiteral = !line.includes("\\");
  let isCut = false;
  const pending: [SyntaxNode, depth: number][] = [[parse(line), 0]];
  for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
    const [node, depth] = next;
    // Bash leaves a `$` before an odd sign as it is, and zsh expands it.
    const isOdd =
      (node.type === "Literal" || (node.type === "Word" && !node.parts)) && /[$`]/.test(node.text);
    if (!LITERAL.has(node.type) || isOdd || (node.type === "Script" && node.errors?.length))
      isLiteral = false;
    if (node.type === "Redirect" && node.operator === "<" && node.target) inputs.push(node.target.value);
    if (node.type === "HereDoc") inputs.push(node.body.text);
    if (node.type === "Command") {
      const parts = [...node.prefix, ...(node.name ? [node.name] : []), ...node.args];
      commands.push(parts.flatMap(wordsOf));
    }
    isCut ||= depth > MOST_NESTED;
    if (depth > MOST_NESTED) continue;
    const children: SyntaxNode[] = [];
    forEachChild(node, (child) => children.push(child));
    for (const child of children.reverse())
      pending.push([child, depth + Number(/Expansion|Substitution/.test(child.type))]);
  }
  return { commands: commands.filter((words) => words.length > 0), inputs, isLiteral, isCut };
}

function wordsOf(node: SyntaxNode): string[] {
  if (node.type === "Word") return [node.value];
  if (node.type !== "Assignment") return [];
  return [node.value.type === "Word" ? `${node.name}=${node.value.value}` : node.text];
}
