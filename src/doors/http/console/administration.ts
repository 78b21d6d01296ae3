import { idOf } from "../../../core/gate/access.js";
import { Administration } from "../../../host/administration.js";
import type { Service } from "../../../host/service.js";
import type { Actor } from "../route.js";

/** The changes of a person who is signed in to the console. */
export function consoleAdministration(
  { ledger, machine, config }: Service,
  { starter }: Actor,
): Administration {
  return new Administration(ledger, machine, config, { by: idOf(starter), via: "console" });
}
