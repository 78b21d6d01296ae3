import writeFile from "write-file-atomic";
import { MastboundError } from "../base/errors.js";
import type { Integration } from "../config/integration.js";
import { lockText, type Pin, readLock } from "../config/lock.js";
import { type PinChange, pinChanges } from "../config/pin-changes.js";
import type { Project } from "../config/project.js";
import { own, sameJson } from "../gate/json.js";
import { fetchPin } from "../tools/mcp/pin.js";

/** What a server offers now, beside what was approved. */
export interface Review {
  readonly integration: Integration;
  readonly pin: Pin;
  readonly changes: readonly PinChange[];
  /** Whether approving it would change the lock file. */
  readonly differs: boolean;
}

/** The integration with this name. */
export function integrationNamed({ integrations, file }: Project, name: string): Integration {
  const integration = integrations.get(name);
  if (integration) return integration;
  const hint = `The integrations are ${[...integrations.keys()].join(", ") || "none"}.`;
  throw new MastboundError("not_found", `${file} has no integration ${name}`, hint);
}

/** Starts a server and compares its definitions with the lock file. */
export async function reviewIntegration(project: Project, integration: Integration): Promise<Review> {
  const pin = await fetchPin(integration, project.secrets);
  const pinned = own(project.lock, integration.name);
  return { integration, pin, changes: pinChanges(pinned, pin), differs: !sameJson(pinned, pin) };
}

/** Pins exactly what the review showed. */
export async function approveIntegration({ lockFile }: Project, { integration, pin }: Review): Promise<void> {
  await writeFile(lockFile, lockText({ ...readLock(lockFile), [integration.name]: pin }));
}
