import { MastboundError } from "../../core/base/errors.js";
import type { Case, Cases } from "../../store/shield/cases.js";
import type { OversightStores } from "../../store/shield/watching.js";
import { checkedNote } from "./pauses.js";

/** The case with this id. */
export async function caseNamed(cases: Cases, project: string, id: string): Promise<Case> {
  const found = /^\w+$/.test(id) ? await cases.find(project, id) : undefined;
  if (found) return found;
  throw new MastboundError("not_found", `there is no case ${id}`, "`mastbound cases list --all` shows them.");
}

/** Closes a case, in a transaction. That lifts no pause and clears no flag. False if it was closed already. */
export async function closeCase(
  { cases, strikeLog }: OversightStores,
  { project, id }: Pick<Case, "project" | "id">,
  { by, note }: { by: string; note: string },
  now: number,
): Promise<boolean> {
  await strikeLog.lock(await caseNamed(cases, project, id));
  const found = await caseNamed(cases, project, id);
  if (found.closed_at !== null) return false;
  await cases.save({ ...found, closed_at: now, closed_by: by, note: checkedNote(note) });
  return true;
}
