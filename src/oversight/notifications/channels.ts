import { isAddress } from "../../config/notifications.js";
import type { Project } from "../../config/project.js";
import { expand } from "../../config/secrets/secrets.js";
import { MastboundError } from "../../core/base/errors.js";
import { isLoopback } from "../../core/base/host-names.js";
import { own } from "../../core/gate/json.js";

/** How to reach one recipient, with its secrets filled in. */
export type Channel =
  | { readonly kind: "webhook"; readonly url: URL; readonly secret: string }
  | { readonly kind: "slack"; readonly url: URL }
  | { readonly kind: "mail"; readonly url: URL; readonly from: string; readonly to: string };

/** How this process can reach a recipient, or why it cannot. Another, with other variables, still may. */
export function channelTo(project: Project, recipient: string): Channel | MastboundError {
  try {
    return resolved(project, recipient);
  } catch (error) {
    if (error instanceof MastboundError) return error;
    throw error;
  }
}

function resolved({ settings, variables }: Project, recipient: string): Channel {
  const { contacts, smtp } = settings.notifications;
  const { webhook, secret, slack } = own(contacts, recipient) ?? {};
  const filled = (reference: string) => expand(reference, variables, recipient).trim();
  const urlIn = (reference: string, isUsable: (url: URL) => boolean, hint: string) => {
    const url = URL.parse(filled(reference));
    if (url && isUsable(url)) return url;
    throw new MastboundError("bad_config", `${reference} is not a usable URL`, hint);
  };
  const web = (reference: string) =>
    urlIn(reference, isSafeWeb, "Give an https URL with no user name. Only loopback may be http.");
  if (slack) return { kind: "slack", url: web(slack) };
  if (webhook && secret) return { kind: "webhook", url: web(webhook), secret: filled(secret) };
  if (smtp && isAddress(recipient)) {
    const isSmtp = ({ protocol, hostname }: URL) => /^smtps?:$/.test(protocol) && hostname !== "";
    const url = urlIn(smtp.url, isSmtp, "Give smtp://USER:PASSWORD@HOST:PORT, or smtps://.");
    return { kind: "mail", url, from: smtp.from, to: recipient };
  }
  throw new MastboundError("bad_config", `there is no way to reach ${recipient}`, "Check `notifications:`.");
}

function isSafeWeb({ protocol, hostname, username, password }: URL): boolean {
  return (
    username + password === "" && (protocol === "https:" || (protocol === "http:" && isLoopback(hostname)))
  );
}
