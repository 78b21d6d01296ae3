// Tokens change while a server runs, so what must be hidden is read when it is needed.
import type { Launch } from "../../../config/integration.js";
import { readLogins } from "../../../config/secrets/logins.js";
import { withTokens } from "../../../config/secrets/secret-values.js";
import { jsonObject } from "../../../config/values.js";
import { redact, redactText, type Secrets } from "../../../core/chain/redaction.js";
import type { Outcome } from "../../../core/ports.js";

/** These secrets, and the tokens that this server may have been sent by now. */
export function secretsNow(launch: Launch, secrets: Secrets = new Map()): Secrets {
  return launch.kind === "http" && launch.login
    ? withTokens(secrets, readLogins(launch.login.file))
    : secrets;
}

/** An outcome with no token in it. What the model never sees it cannot copy into a call, or a record. */
export function withoutTokens(outcome: Outcome, launch: Launch): Outcome {
  const tokens = secretsNow(launch);
  switch (outcome.kind) {
    case "result":
      return { ...outcome, result: jsonObject.parse(redact(outcome.result, tokens)) };
    case "error":
      return { ...outcome, message: redactText(outcome.message, tokens) };
    case "lost":
      return outcome;
  }
}
