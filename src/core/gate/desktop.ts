// Rule 11. An app does not say what a press will do, so only the actions listed here run without asking.
import type { Call } from "./call.js";
import { builtInRow } from "./capabilities.js";

/** Pressing one of these only brings more into view. */
const OPENERS = ["menu", "page tab", "combo box"];
const FIELDS = ["text", "entry", "password text"];
const COMMITTING = /submit|send|save|delete/i;
const ANYWHERE = /^(?:Escape|(?:shift\+)?Tab)$/;
const IN_A_FIELD = /^(?:(?:ctrl\+)?(?:shift\+)?(?:Left|Right|Home|End)|BackSpace|Delete|ctrl\+a)$/;
/** Every line break is among these. A tab is not. */
const CONTROL = /[^\P{Cc}\t]|[\u2028\u2029]/u;

/** Whether a call acts on a desktop app in a way that is not known to be harmless. */
export function mayCommit(call: Call): boolean {
  const { element } = call;
  const { key, text = "" } = call.args;
  const inField = element?.editable === true && FIELDS.includes(element.role);
  switch (builtInRow(call)?.rule) {
    case "press":
      return !element || !OPENERS.includes(element.role) || COMMITTING.test(element.name);
    case "type":
      return !inField || typeof text !== "string" || CONTROL.test(text);
    case "key":
      return typeof key !== "string" || !(ANYWHERE.test(key) || (inField && IN_A_FIELD.test(key)));
    default:
      return false;
  }
}
