/** The clients that Mastbound has hooks for, as commands name them. */
export const HOOKED_CLIENTS = ["claude-code", "cursor", "codex", "gemini"] as const;

/** One of `HOOKED_CLIENTS`. */
export type HookedClient = (typeof HOOKED_CLIENTS)[number];

/** The name of the gateway in a client's list of servers. */
export const GATEWAY = "mastbound";

/** How many seconds a hook gives itself before it blocks the call. */
export const HOOK_SECONDS = 100;
