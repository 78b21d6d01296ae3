import { GET_PROMPT, type Pin, READ_RESOURCE } from "../config/lock.js";
import { isObject, type JsonObject, own } from "../gate/json.js";
import { EFFECTS, type Effect, isHighImpact } from "../gate/label.js";

const TAKES_A_URL = /ur[il]|link|href|endpoint|webhook/i;

/**
 * The effects to propose for a tool that nobody has labelled. A server writes its own hints, so they only
 * choose among high-impact effects: whatever it claims, the call asks once a stranger's words were read.
 */
export function effectsFromHints(pin: Pin, tool: string): readonly Effect[] {
  if (tool === READ_RESOURCE || tool === GET_PROMPT) return ["read_private", "network_egress"];
  const definition: JsonObject = own(pin.tools ?? {}, tool) ?? {};
  const hints = isObject(definition.annotations) ? definition.annotations : {};
  if (typeof hints.readOnlyHint !== "boolean") return EFFECTS.filter(isHighImpact);
  const reachesOut =
    hints.openWorldHint !== false || TAKES_A_URL.test(JSON.stringify(definition.inputSchema));
  const effects: Effect[] = ["read_private"];
  if (!hints.readOnlyHint) effects.push("write_private");
  if (reachesOut) effects.push("network_egress");
  if (!hints.readOnlyHint) effects.push("external_side_effect");
  if (!hints.readOnlyHint && hints.destructiveHint !== false) effects.push("destructive");
  return effects;
}
