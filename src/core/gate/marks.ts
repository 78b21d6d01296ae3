/** The untrusted sources and the private sources that a session has read. They only grow. */
export interface Marks {
  readonly untrusted: readonly string[];
  readonly private: readonly string[];
}

/** The marks of a fresh session. */
export const NO_MARKS: Marks = { untrusted: [], private: [] };

/** The private source that local files count as when they go out with a call. */
export const WORKSPACE_SOURCE = "workspace";

/** What a session has read once its program can read the workspace. */
export const WORKSPACE_MARKS: Marks = { untrusted: [WORKSPACE_SOURCE], private: [WORKSPACE_SOURCE] };

/** The private source that unpublished pages count as. */
export const DRAFTS_SOURCE = "drafts";

/** The private source for a model's context that did not come through a call. */
export const CONTEXT_SOURCE = "context";

/** The private sources that belong to Mastbound itself, and not to a tool. */
export const STORES: readonly string[] = [WORKSPACE_SOURCE, DRAFTS_SOURCE, "memory"];

/** How many untrusted sources a set of marks names. The rules only ask whether there is one. */
export const MOST_NAMED = 100;

/** The untrusted mark that stands for every source after the first `MOST_NAMED`. Records keep their names. */
export const OTHER_SOURCES = "other sources";

/** Both lists, each name once. It returns `held` itself when nothing is new. */
export function union(held: readonly string[], added: readonly string[]): readonly string[] {
  // Most often one list starts with the other, and then nothing is searched.
  const isHeld = (name: string, at: number) => held[at] === name || held.includes(name);
  return added.every(isHeld) ? held : [...new Set([...held, ...added])];
}

/** Both sets of marks. It returns `held` itself when nothing is new. */
export function addMarks(held: Marks, added: Marks): Marks {
  const marks = {
    untrusted: withUntrusted(held.untrusted, added.untrusted),
    private: union(held.private, added.private),
  };
  return marks.untrusted === held.untrusted && marks.private === held.private ? held : marks;
}

function withUntrusted(held: readonly string[], added: readonly string[]): readonly string[] {
  if (held.length >= MOST_NAMED && held.at(-1) === OTHER_SOURCES) return held;
  const all = union(held, added);
  const room = Math.max(MOST_NAMED, held.length);
  return all.length > room ? [...all.slice(0, room), OTHER_SOURCES] : all;
}

/**
 * The marks of a draft, file or memory once a person has read it. What was private stays private. A session's own
 * marks are never cleared.
 */
export function afterReview(marks: Marks): Marks {
  return { untrusted: [], private: marks.private };
}

/** The integration of a tool named `INTEGRATION.TOOL`. A name with no dot belongs to none. */
export function integrationOf(tool: string): string | undefined {
  const dot = tool.indexOf(".");
  return dot === -1 ? undefined : tool.slice(0, dot);
}

/** The marks for whatever a model read while no hook was active. It could have been anything. */
export const UNSEEN: Marks = { untrusted: ["unseen"], private: ["unseen"] };
