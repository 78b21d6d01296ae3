import { type RawPath, textOf } from "../base/raw-paths.js";
import { withObeyed } from "../config/obeyed.js";
import { agentsIn } from "../config/surroundings.js";
import { classOf } from "../gate/protected.js";

/** Tells which paths of a project's workspace are settings, and which are Mastbound's own. */
export function fileClassesIn(
  workspace: readonly string[],
): (path: RawPath) => "ordinary" | "settings" | "protected" {
  const surroundingsAt = withObeyed({ workspace, named: [], agentsIn });
  return (raw) => {
    const kind = classOf(textOf(raw), surroundingsAt(textOf(raw)));
    return kind === "client_settings" ? "settings" : kind;
  };
}
