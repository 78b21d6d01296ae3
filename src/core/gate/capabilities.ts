import { own } from "./json.js";
import { type Effect, type Label, UNLABELLED } from "./label.js";
import { DRAFTS_SOURCE, WORKSPACE_SOURCE } from "./marks.js";

const reading = (effect: Effect, isPrivate: boolean): Label => ({
  ...UNLABELLED,
  effects: [effect],
  result: "workspace_untrusted",
  private: isPrivate,
  content: "all",
});

const writing = (effects: readonly Effect[], content: readonly string[]): Label => ({
  ...UNLABELLED,
  effects,
  result: "system",
  private: false,
  content,
});

/** Each desktop operation answers with the screen. All go to the one cell, so none has a destination. */
const onScreen = (effect: Effect): Label => ({ ...reading(effect, true), result: "external_untrusted" });

const LABELS = {
  list_pages: reading("read_workspace", false),
  read_page: reading("read_workspace", false),
  search_pages: reading("read_workspace", false),
  similar_pages: reading("read_workspace", false),
  write_page: writing(["write_workspace"], ["body", "title"]),
  publish: writing(["write_workspace", "external_side_effect"], []),
  remember: writing(["write_private"], ["text"]),
  recall: reading("read_private", true),
  list_skills: reading("read_workspace", false),
  read_skill: reading("read_workspace", false),
  fetch_url: { ...UNLABELLED, effects: ["read_public", "network_egress"], private: false, inert: ["offset"] },
  desktop_read: onScreen("read_workspace"),
  desktop_press: onScreen("write_private"),
  desktop_type: onScreen("write_private"),
  desktop_key: onScreen("write_private"),
  shell: {
    ...UNLABELLED,
    effects: ["read_workspace", "write_workspace", "execute_code"],
    when_present: { network: ["network_egress"] },
    // Mastbound itself adds this, to the call in which a command asks to change settings.
    inert: ["settings"],
    result: "workspace_untrusted",
  },
} satisfies Record<string, Label>;

/** The name of a built-in operation. */
export type Capability = keyof typeof LABELS;

/** Whether a name is that of a built-in operation. */
export function isCapability(name: string): name is Capability {
  return Object.hasOwn(LABELS, name);
}

/** Whether an operation is the confined shell. */
export function isShell({ kind, name }: { readonly kind: string; readonly name: string }): boolean {
  return kind === "capability" && name === "shell";
}

/** Every built-in operation. */
export const CAPABILITIES: readonly Capability[] = Object.keys(LABELS).filter(isCapability);

/** The label of a built-in operation. */
export function capabilityLabel(name: string): Label | undefined {
  return own(LABELS, name);
}

/** The label of handing work to a delegate. It shares the session, so whatever it reads has already left its marks. */
export const DELEGATE_LABEL: Label = { ...reading("read_workspace", false), result: "system" };

/** The label of a connection to a declared host. */
export const HOST_LABEL: Label = {
  ...UNLABELLED,
  effects: ["network_egress"],
  private: false,
  content: "all",
  inert: ["port"],
};

/** The name under which a session is marked for a built-in's result: that of the store which it came from. */
export function storeOf(name: string, ref: string | undefined): string {
  if (name === "remember" || name === "recall") return "memory";
  if (name === "list_skills" || name === "read_skill") return "skills";
  if (name === "fetch_url") return name;
  if (name.startsWith("desktop_")) return "desktop_read";
  if (name === "shell") return WORKSPACE_SOURCE;
  return ref === "draft" ? DRAFTS_SOURCE : "pages";
}
