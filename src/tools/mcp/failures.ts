// What it means when a request to a server fails.
import { ProtocolError, SdkError, SdkErrorCode } from "@modelcontextprotocol/client";
import type { Launch } from "../../config/integration.js";
import { codeOf, MastboundError, messageOf } from "../../core/base/errors.js";
import { redactText, type Secrets } from "../../core/chain/redaction.js";

/** The status with which a server asks who is calling. */
export const UNAUTHORIZED = 401;

/** An HTTP server no longer knows our session. By the protocol, it has then not acted on the request. */
export class SessionLost extends Error {}

/** The HTTP status with which a request was turned down. */
export function statusOf(error: unknown): number | undefined {
  return error instanceof SdkError && "status" in error && typeof error.status === "number"
    ? error.status
    : undefined;
}

/** Whether the next request needs a new connection. Many servers answer 400 to a session that they have lost. */
export function breaksConnection(error: unknown): boolean {
  if (error instanceof MastboundError) return false;
  if (!(error instanceof SdkError) || error.code === SdkErrorCode.ConnectionClosed) return true;
  return statusOf(error) === 400 || statusOf(error) === UNAUTHORIZED;
}

/** What a person must do about a server that turned its caller down; undefined for any other failure. */
export function signInFix(error: unknown, name: string, launch: Launch): string | undefined {
  if (statusOf(error) !== UNAUTHORIZED || launch.kind !== "http") return undefined;
  return launch.login ? `Run \`mastbound integrations login ${name}\`` : "Check its Authorization header";
}

/** Describes a failure without quoting anything from the server. */
export function plainCause(error: unknown): string {
  if (error instanceof MastboundError || error instanceof SessionLost) return error.message;
  if (codeOf(error) === "ENOENT") return "its command or its folder was not found";
  if (codeOf(error) === "EACCES") return "its command may not be run";
  if (!(error instanceof SdkError))
    return error instanceof ProtocolError ? "it refused to connect" : "it could not be reached";
  if (error.code === SdkErrorCode.RequestTimeout) return "it did not answer in time";
  if (error.code === SdkErrorCode.ConnectionClosed) return "it stopped";
  if (error.code === SdkErrorCode.UnsupportedResultType) return "it asked for input, which is not passed on";
  const status = statusOf(error);
  return status === undefined ? "it gave no usable answer" : `it answered HTTP ${status}`;
}

/** What went wrong, with the server's own words. For the operator alone. */
export function fullCause(error: unknown, stderr: string, secrets: Secrets): string {
  // Redacted before it is cut, since half of a secret would no longer be recognized.
  const [message = "", cause, wrote = ""] = [messageOf(error), causeOf(error), stderr].map((text) =>
    redactText(text, secrets),
  );
  const lastLines = wrote.trim().split("\n").slice(-6).join(" | ").slice(-600);
  return `${message.slice(0, 300)}${cause && `: ${cause}`}${lastLines && `. It wrote: ${lastLines}`}`;
}

function causeOf(error: unknown): string {
  return error instanceof Error && error.cause !== undefined ? messageOf(error.cause) : "";
}
