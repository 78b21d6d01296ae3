import type { Prepared } from "../core/ports.js";

/** A call for a page or skill that is not there. The gate refuses it, so it never acts. */
export const MISSING: Prepared = { facts: { missing: true }, act: async () => "" };
