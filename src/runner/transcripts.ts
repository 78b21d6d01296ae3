import { finishRuns } from "../core/sessions/sessions.js";
import type { Ledger } from "../store/ledger.js";
import { passagesOf, type TranscriptPart } from "./model/passages.js";
import { type RunStatus, runStatusOf } from "./model/status.js";
import { earlierRuns } from "./model/transcript.js";

/** A driven run, and all that was said in it. */
export interface Transcript extends RunStatus {
  readonly passages: readonly TranscriptPart[];
  /** For an admin: what a provider said of the failure that ended the run. It is untrusted. */
  readonly provider_said?: string;
}

/** One run's transcript, with no configured secret in it. */
export async function transcriptOf(
  ledger: Ledger,
  run: string,
  { isAdmin = false } = {},
): Promise<Transcript> {
  const before = await ledger.drivenRuns.lines(run);
  const standing = await runStatusOf(ledger, run, Date.now());
  // A run that has ended has all its lines by now. Any other may have newer ones, whose sources are not listed.
  const lines = standing.status === "ended" ? await ledger.drivenRuns.lines(run) : before;
  const passages = passagesOf(lines, standing.status);
  for (const passage of passages) {
    if (passage.kind !== "call" || passage.approval === undefined) continue;
    const answer = (await ledger.approval(passage.approval))?.answer;
    if (answer) passage.answered = { by: answer.by, answer: answer.answer };
  }
  const failed = isAdmin && standing.ending !== undefined && standing.ending !== "answered";
  const said = failed ? (await ledger.drivenRuns.find(run))?.state.provider_said : undefined;
  return { ...standing, passages, ...(said && { provider_said: said }) };
}

/** Returns the transcript of every run in a chat's history, oldest first. */
export async function chatOf(
  ledger: Ledger,
  session: string,
  reader: { isAdmin: boolean },
): Promise<Transcript[]> {
  const last = await ledger.drivenRuns.lastOf(session);
  if (last === undefined) return [];
  const earlier = (await earlierRuns(ledger.drivenRuns, last.state)).map(({ run }) => run);
  return Promise.all([...earlier, last.run].map((run) => transcriptOf(ledger, run, reader)));
}

/** Deletes all that was said in a chat, and says in how many runs. One that is still open ends first. */
export async function forgetChat(
  ledger: Ledger,
  session: string,
  by: string,
): Promise<{ deleted: number; compacted: boolean }> {
  const last = await ledger.drivenRuns.lastOf(session);
  if (last) await finishRuns(ledger, session, `${by} deleted its transcript`, Date.now());
  const deleted = await ledger.drivenRuns.forget(session);
  return { deleted, compacted: await ledger.erasure.compactIfQuick() };
}
