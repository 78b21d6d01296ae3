import type { Policy } from "../config/policy.js";
import type { Project } from "../config/project.js";
import type { Waiting } from "../core/call/admission.js";
import { shellWord } from "../platform/shell.js";

/** What a person must add to a `mastbound` command for it to find this project's ledger. */
export function commandSuffixOf({ settings, file }: Project): string {
  return settings.database === undefined ? "" : ` --config ${shellWord(file)}`;
}

/** The title and text of the notification for a held call, and the folders that its program must keep out of. */
export function noticeOf(
  { agent, project }: Policy,
  { request, approval }: Waiting,
): [title: string, body: string, workspace: readonly string[]] {
  const body = `${agent.grant.agent} wants to use ${request.name}. Run: mastbound approvals approve ${approval}`;
  return ["Mastbound is holding a call", body, project.workspace];
}
