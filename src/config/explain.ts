import type { z } from "zod";

type Issue = z.core.$ZodIssue;

/** A schema's complaint in plain words. */
export interface Explanation {
  readonly path: readonly PropertyKey[];
  readonly cause: string;
  readonly fix: string;
}

const KINDS: Readonly<Record<string, string>> = {
  object: "a set of keys and values",
  record: "a set of keys and values",
  array: "a list",
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
};

/** A schema's own message: the cause, then the fix. */
export function complaint(cause: string, fix: string): string {
  return `${cause}\n${fix}`;
}

/** Explains the most useful of a schema's issues. A misspelt key comes first, since it explains a missing one. */
export function explain(issues: readonly Issue[], above: readonly PropertyKey[] = []): Explanation {
  const issue = issues.find(({ code }) => code === "unrecognized_keys") ?? issues[0];
  if (issue === undefined) return { path: above, cause: "is not valid", fix: "See the manual." };
  const path = [...above, ...issue.path];
  if (issue.input === undefined && issue.code !== "custom" && issue.code !== "invalid_key") {
    return { path, cause: "is missing", fix: `Add ${String(path.at(-1))}.` };
  }
  if (issue.code === "invalid_key") return explain(issue.issues, path);
  if (issue.code === "invalid_union") {
    const meant = issue.errors.find((branch) => !branch.every(isOtherShape));
    if (meant !== undefined) return explain(meant, path);
    if (!issue.message.includes("\n")) return explain(issue.errors[0] ?? [], path);
  }
  const explained = complaintOf(issue, path);
  return issue.input === null ? { ...explained, cause: "has no value" } : explained;
}

function complaintOf(issue: Issue, path: readonly PropertyKey[]): Explanation {
  const [cause = "", fix] = issue.message.split("\n");
  if (issue.code === "unrecognized_keys")
    return { path: [...path, issue.keys[0] ?? ""], cause: "is not a known key", fix: fix ?? "Remove it." };
  if (fix !== undefined) return { path, cause, fix };
  if (issue.code === "invalid_type") {
    const kind = KINDS[issue.expected] ?? issue.expected;
    const isQuoted = typeof issue.input === "string" && /^(?:[\d.]+|true|false)$/.test(issue.input);
    return {
      path,
      cause: `must be ${kind}`,
      fix: `Write ${kind} there${isQuoted ? ", with no quotes" : ""}.`,
    };
  }
  return { path, ...inPlainWords(issue, cause) };
}

/** For a check that has no complaint of its own. */
function inPlainWords(issue: Issue, cause: string): Omit<Explanation, "path"> {
  if (issue.code === "invalid_format" && issue.format === "url")
    return { cause: "is not a URL", fix: "Write it whole, such as https://acme.example." };
  if (issue.code === "invalid_format" && issue.format === "email")
    return { cause: "is not a mail address", fix: "Write one address, such as ann@acme.example." };
  if (issue.code === "too_small" && issue.minimum === 1 && issue.origin !== "number")
    return { cause: "is empty", fix: "Fill it in." };
  if (issue.code === "too_big" && issue.origin === "string")
    return { cause: `is longer than ${issue.maximum} characters`, fix: "Shorten it." };
  if (issue.code === "too_big" && issue.origin === "array")
    return { cause: `has more than ${issue.maximum} items`, fix: "Give fewer." };
  return { cause, fix: "Correct the value." };
}

/** Whether a branch of a union failed because the value is of another kind altogether. */
function isOtherShape(issue: Issue): boolean {
  if (issue.path.length > 0) return false;
  if (issue.code === "invalid_union") return issue.errors.every((branch) => branch.every(isOtherShape));
  if (issue.code === "invalid_value") return typeof issue.input !== "string" || issue.values.length === 1;
  return issue.code === "invalid_type";
}
