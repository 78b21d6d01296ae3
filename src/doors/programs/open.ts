import type { OpenEndpoints } from "../../runner/programs/endpoints.js";

/** Opens a program's endpoints. Their code is loaded only when a program first calls one. */
export const openEndpoints: OpenEndpoints = async (service, run, guard) =>
  (await import("./endpoints.js")).programRoutes(service, run, guard);
