import { redactText, type Secrets } from "../core/chain/redaction.js";

/** Why a text may not be stored, if it holds a configured secret: the ledger never does. */
export function secretFault(text: string, secrets: Secrets): string | undefined {
  return redactText(text, secrets) === text
    ? undefined
    : "it holds one of the configured secrets, which are never stored";
}
