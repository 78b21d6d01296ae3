// Which calls get a checkpoint before they act.
import type { Call } from "./call.js";
import { isShell } from "./capabilities.js";
import { leavesMarks } from "./flow.js";
import { LOCAL } from "./grant.js";
import type { Effect } from "./label.js";
import { UNCONFINED_SHELL } from "./unconfined.js";

/** What a call may change: the files that it names, anything in the workspace, or possibly something unknown in it. */
export type ChangeScope = "named" | "workspace" | "unknown";

/** Whether this is the name of a client's own shell, which nothing confines. */
export function isUnconfinedShell(tool: string): boolean {
  return tool === UNCONFINED_SHELL;
}

/** What of the workspace a call may change. `startedHere` says whether its server is a process on this machine. */
export function changeScopeOf(
  call: Call,
  effects: readonly Effect[],
  startedHere: boolean,
): ChangeScope | undefined {
  if (isShell(call)) return "workspace";
  if (call.kind !== "tool") return undefined;
  if (isUnconfinedShell(call.name)) return "workspace";
  if (call.files.length > 0 && leavesMarks(effects)) return "named";
  return effects.includes("write_workspace") && (startedHere || call.host === LOCAL) ? "unknown" : undefined;
}
