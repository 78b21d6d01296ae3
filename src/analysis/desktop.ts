// An imagined desktop call has no screen. These stand in for one.
import type { Call } from "../core/gate/call.js";
import type { Operation } from "../core/gate/grant.js";
import { own } from "../core/gate/json.js";

/** A key that is harmless wherever it is struck. */
export const HARMLESS_KEY = "Tab";

const FIELD = { role: "text", name: "", editable: true };

const ACTS = {
  desktop_press: {
    element: { role: "menu", name: "File", editable: false },
    asks: "a press on anything but a menu, a tab or a combo box",
  },
  desktop_type: { element: FIELD, asks: "text with a line break or another control character" },
  desktop_key: {
    element: FIELD,
    asks: "Enter, like any key but Tab, Escape and those that edit a text field,",
  },
};

/** Returns the screen element on which a desktop operation is least likely to need approval. */
export function easiestElement({ kind, name }: Operation): Call["element"] {
  return kind === "capability" ? own(ACTS, name)?.element : undefined;
}

/** Whether this argument is the key that an operation strikes. */
export function isKeyOf({ kind, name }: Operation, argument: string): boolean {
  return kind === "capability" && name === "desktop_key" && argument === "key";
}

/** Describes when a desktop operation needs approval under rule 11. */
export function commitConditions({ kind, name }: Operation): string[] {
  const act = kind === "capability" ? own(ACTS, name) : undefined;
  return act ? [`${act.asks} always waits for a person's yes (may_commit), which no permit lifts`] : [];
}
