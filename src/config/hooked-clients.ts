/** The name of the gateway in a client's list of servers. */
export const GATEWAY = "mastbound";

/** How many seconds a hook gives itself before it blocks the call. */
export const HOOK_SECONDS = 100;
