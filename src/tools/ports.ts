// The core's ports to tools, which are handed the whole policy.
import type { Policy } from "../config/policy.js";
import type { Capability } from "../core/gate/capabilities.js";
import type { JsonObject } from "../core/gate/json.js";
import type * as core from "../core/ports.js";
import type { Scan } from "../sandbox/scan/scan.js";

/** The context of a call to a built-in operation. */
export interface BuiltInContext extends core.CallContext<Policy> {
  /** The scan with which the guard's undo log looks at the workspace. */
  readonly scan?: Scan;
}

/** The guard's interface to the built-in operations. */
export type BuiltIns = (
  name: Capability,
  args: JsonObject,
  context: BuiltInContext,
) => Promise<core.Prepared>;

/** The guard's interface to the integrations. */
export type Toolbox = core.Toolbox<Policy>;
