import type { Operation } from "../gate/grant.js";
import type { JsonObject } from "../gate/json.js";

/** A call as a door received it. Nothing in it is trusted. */
export interface CallRequest extends Operation {
  readonly args: JsonObject;
}
