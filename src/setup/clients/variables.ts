import { basename, sep } from "node:path";
import type { Section, Shell } from "./clients.js";

/** A value that the client fills in when it starts a server. */
export interface Variable {
  /** The environment variable under which the gateway gets it. */
  readonly name: string;
  /** How the client spells it, without any default. */
  readonly reference: string;
  readonly fallback?: string;
}

/** A setting, split into its fixed text and its variables. */
export type Template = readonly (string | Variable)[];

/** Thrown for a server that cannot go behind the gate. The message says why, and quotes no value. */
export class Immovable extends Error {}

const BRACED = /\$\{(?<name>[A-Za-z_]\w*)(?::-(?<fallback>[^}]*))?\}/g;
const BRACED_OR_BARE = new RegExp(`${BRACED.source}|\\$(?<bare>[A-Za-z_]\\w*)`, "g");
const EDITOR = /\$\{(?<name>[^}]+)\}/g;

/** Reads a setting as its client would. Variables that stand for a fixed folder become text. */
export function templateOf(value: string, section: Section, shell: Shell): Template {
  switch (section.client) {
    case "Claude Desktop":
    case "Codex":
      return [value];
    case "Claude Code":
      return split(value, BRACED, (found) =>
        found.name === "CLAUDE_PROJECT_DIR" ? projectOf(section) : shellVariable(found),
      );
    case "Gemini CLI":
      return split(value, BRACED_OR_BARE, shellVariable);
    case "Cursor":
    case "VS Code":
      return split(value, EDITOR, ({ name = "" }) => editorVariable(name, section, shell));
  }
}

/** A variable that the client takes from its own environment. */
export function fromEnvironment(name: string): Variable {
  return { name, reference: `\${${name}}` };
}

/** What a setting comes to in this environment, or undefined if one of its variables is unknown. */
export function filledIn(template: Template, env: Shell["env"]): string | undefined {
  const parts = template.map((part) => (typeof part === "string" ? part : env[part.name] || part.fallback));
  return parts.includes(undefined) ? undefined : parts.join("");
}

/** Any text as the name of an environment variable. */
export function variableName(text: string): string {
  const name = text.toUpperCase().replace(/[^A-Z0-9]+/g, "_");
  return /^[A-Z]/.test(name) ? name : `MCP_${name}`;
}

type Groups = Readonly<Record<string, string | undefined>>;

function split(value: string, pattern: RegExp, read: (found: Groups) => string | Variable): Template {
  if (value.includes("${", value.lastIndexOf("}") + 1))
    throw new Immovable("it has a ${ that is never closed");
  const parts: (string | Variable)[] = [];
  let text = "";
  let from = 0;
  for (const match of value.matchAll(pattern)) {
    const part = read(match.groups ?? {});
    text += value.slice(from, match.index);
    from = match.index + match[0].length;
    if (typeof part === "string") {
      text += part;
    } else {
      parts.push(text, part);
      text = "";
    }
  }
  return [...parts, text + value.slice(from)].filter((part) => part !== "");
}

function shellVariable({ name, bare, fallback }: Groups): Variable {
  if (fallback?.includes("${")) throw new Immovable("it nests one variable in another's default");
  return { ...fromEnvironment(name ?? bare ?? ""), fallback };
}

function editorVariable(name: string, section: Section, { home }: Shell): string | Variable {
  const reference = `\${${name}}`;
  if (name === "userHome") return home;
  if (name === "/" || name === "pathSeparator") return sep;
  if (name === "workspaceFolder" || name === "workspaceRoot") return projectOf(section);
  if (name === "workspaceFolderBasename") return basename(projectOf(section));
  const environment = /^(?:env:)?([A-Za-z_]\w*)$/.exec(name)?.[1];
  return { name: environment ?? variableName(name), reference };
}

function projectOf({ project }: Section): string {
  if (project !== undefined) return project;
  throw new Immovable("it follows whichever folder is open; move it to that project's own settings");
}
