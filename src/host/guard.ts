import type { Policy } from "../config/policy.js";
import type { Guard as CoreGuard } from "../core/call/guard.js";
import type * as seat from "../core/sessions/seat.js";

/** A guard that hands its ports the whole policy. */
export type Guard = CoreGuard<Policy>;

/** Who calls. */
export type Caller = seat.Caller<Policy>;

/** The extra checks that apply when Mastbound itself drives the model. */
export type Driver = seat.Driver<Policy>;

/** The grants and policies that a call is decided by. */
export type Bounds = seat.Bounds<Policy>;
