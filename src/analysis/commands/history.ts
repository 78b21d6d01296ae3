import type { Machine } from "../../config/machine.js";
import { agentNames } from "../../config/project.js";
import { inlineSource, mistake, parseWith } from "../../config/source.js";
import { keyed } from "../../config/values.js";
import { MastboundError } from "../../core/base/errors.js";
import { returnedFor } from "../../core/call/returned.js";
import { ledgerExists, ledgerOf } from "../../host/ledger.js";
import { type Happening, historyOf } from "../history.js";
import { playAll } from "../play.js";
import { scriptShape } from "../question.js";
import { type Replay, replayScript } from "../replay.js";
import type { Subject } from "../subject.js";
import { type Found, readQuestion } from "./subjects.js";

/** What happened in each session of the agent that a declaration names. It makes no ledger where there is none. */
export async function* recordedSessions(
  { project, grant }: Found,
  machine: Machine,
): AsyncGenerator<Happening[]> {
  if (project === undefined) {
    const hint = "Run it in the project's folder, or name its config with --config.";
    throw new MastboundError("bad_input", "recorded runs belong to a project, and none is named", hint);
  }
  if (!(await ledgerExists(machine, project))) return;
  const agent =
    agentNames(project).find((name) => name.toLowerCase() === grant.agent.toLowerCase()) ?? grant.agent;
  const ledger = await ledgerOf(machine, project);
  try {
    yield* historyOf(ledger, { project: project.file, agent }, (session, attempt) =>
      returnedFor({ hasReturned: (digest) => ledger.sessionHasReturned(session, digest) }, [grant], attempt),
    );
  } finally {
    await ledger.close();
  }
}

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
