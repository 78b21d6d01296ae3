// The core's ports to tools, which are handed the whole policy.
import type { Policy } from "../config/policy.js";
import type * as core from "../core/ports.js";

/** The context of a call to a built-in operation. */
export type BuiltInContext = core.CallContext<Policy>;

/** The guard's interface to the built-in operations. */
export type BuiltIns = core.BuiltIns<Policy>;

/** The guard's interface to the integrations. */
export type Toolbox = core.Toolbox<Policy>;
