import { finishRuns } from "../core/sessions/sessions.js";
import type { Ledger } from "../store/ledger.js";
import { passagesOf, type RunStatus, runStatusOf, type TranscriptPart } from "./model/status.js";
import { earlierRuns } from "./model/transcript.js";

/** A driven run, and all that was said in it. */
export interface Transcript extends RunStatus {
  readonly passages: readonly TranscriptPart[];
}

/** One run's transcript, with no configured secret in it. */
export async function transcriptOf(ledger: Ledger, run: string): Promise<Transcript> {
  const read = async () => passagesOf(await ledger.drivenRuns.lines(run));
  const before = await read();
  const standing = await runStatusOf(ledger, run, Date.now());
  // A run that has ended has all its lines by now. Any other may have newer ones, whose sources are not listed.
  return { ...standing, passages: standing.status === "ended" ? await read() : before };
}

/** Returns the transcript of every run in a chat's history, oldest first. */
export async function chatOf(ledger: Ledger, session: string): Promise<Transcript[]> {
  const last = await ledger.drivenRuns.lastOf(session);
  if (last === undefined) return [];
  const earlier = (await earlierRuns(ledger.drivenRuns, last.state)).map(({ run }) => run);
  return Promise.all([...earlier, last.run].map((run) => transcriptOf(ledger, run)));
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
