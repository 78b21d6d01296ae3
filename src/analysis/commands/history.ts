import type { Machine } from "../../config/machine.js";
import { inlineSource, mistake, parseWith } from "../../config/source.js";
import { keyed } from "../../config/values.js";
import { playAll } from "../play.js";
import { scriptShape } from "../question.js";
import { type Replay, replayScript } from "../replay.js";
import type { Subject } from "../subject.js";
import { readQuestion } from "./subjects.js";

/**
 * Replays a file: a list of calls, an object with `calls`, or a question of `probe`. A call's earlier verdict
 * is the one that `old` gives it; or else its `expect`, or the one that the question's own manifest gives.
 */
export function replayFile(
  subject: Subject,
  data: unknown,
  name: string,
  old: Subject | undefined,
  machine: Machine,
): Replay {
  const source = inlineSource(Array.isArray(data) ? { calls: data } : data, name);
  const asked = Object.hasOwn(Object(data), "manifest") ? readQuestion(data, name, machine) : undefined;
  const script = asked?.question ?? parseWith(keyed(scriptShape), source);
  const baseline = old ?? asked?.subject;
  const played = baseline ? playAll(baseline, script) : [];
  const verdicts = script.calls.map(({ expect }, at) => {
    const verdict = (old ? undefined : expect) ?? played[at]?.decision.verdict;
    if (verdict !== undefined) return verdict;
    throw mistake(
      source,
      ["calls", at],
      "has no earlier verdict to compare with",
      "Give it an expect, or name the old declaration with --old.",
    );
  });
  return replayScript(subject, script, verdicts);
}
