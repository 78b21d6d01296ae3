import type { Agent } from "../../config/agent.js";
import type { Playbook, PlaybookName } from "../../config/playbooks.js";
import type { Settings } from "../../config/settings.js";
import type { Watched } from "../../store/shield/strike-log.js";

/** What the shield needs from a project's files about one agent. Defaults are used if they cannot be read. */
export interface Briefing extends Watched {
  readonly settings: Pick<Settings, "watchdog" | "notifications">;
  readonly declared?: Agent;
  /** The playbook, and whatever kept the files from being read. */
  readonly playbook: (name: PlaybookName) => Playbook & { readonly troubles: readonly string[] };
}
