// The table of hook clients. CONTRIBUTING.md has the steps for adding one.

import { claudeCodeLayout } from "./claude-code/install.js";
import type { HookClient } from "./client.js";
import { codexLayout } from "./codex/install.js";
import { cursorLayout } from "./cursor/install.js";
import { geminiLayout } from "./gemini/install.js";
import type { Layout } from "./install/layout.js";

/** The clients that Mastbound has hooks for, as commands name them. An adapter is loaded only by its own hook. */
export const HOOK_CLIENTS = {
  "claude-code": {
    layout: claudeCodeLayout,
    adapter: async () => (await import("./claude-code/adapter.js")).claudeCode,
  },
  cursor: { layout: cursorLayout, adapter: async () => (await import("./cursor/adapter.js")).cursor },
  codex: { layout: codexLayout, adapter: async () => (await import("./codex/adapter.js")).codex },
  gemini: { layout: geminiLayout, adapter: async () => (await import("./gemini/adapter.js")).gemini },
} satisfies Record<string, { layout: Layout; adapter: () => Promise<HookClient> }>;

/** The name of a client that Mastbound has hooks for. */
export type HookedClient = keyof typeof HOOK_CLIENTS;

/** The names of all of them. */
export const HOOKED_CLIENTS = Object.keys(HOOK_CLIENTS).filter(
  (name): name is HookedClient => name in HOOK_CLIENTS,
);
