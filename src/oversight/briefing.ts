import type { Agent } from "../config/agent.js";
import type { Playbook, PlaybookName } from "../config/playbooks.js";
import type { Settings } from "../config/settings.js";
import type { Watched } from "../store/tries.js";

/** What a project's files say of one agent. Where they cannot be read, the defaults stand in. */
export interface Briefing extends Watched {
  readonly settings: Pick<Settings, "watchdog" | "notifications">;
  readonly declared?: Agent;
  /** The playbook, and whatever kept the files from being read. */
  readonly playbook: (name: PlaybookName) => Playbook & { readonly troubles: readonly string[] };
}
