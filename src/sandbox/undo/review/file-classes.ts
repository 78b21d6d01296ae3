import { type RawPath, textOf } from "../../../core/base/raw-paths.js";
import { classOf } from "../../../core/gate/protected.js";
import { withObeyed } from "../../../core/resolve/obeyed.js";
import { agentsIn } from "../../../core/resolve/surroundings.js";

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
