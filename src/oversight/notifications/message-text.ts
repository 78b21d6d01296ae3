import type { Notice } from "../../store/shield/outbox.js";
import { CAUGHT } from "../shield/case-wording.js";

/** A notice as people read it, and the console's page for it. */
export interface MessageText {
  readonly subject: string;
  readonly text: string;
  readonly link: string;
}

/** Words a notice. Besides our own text, it holds only the agent's name, which is letters, digits, - and _. */
export function messageText(notice: Notice, origin: string): MessageText {
  const { agent, id } = notice;
  const written = (subject: string, link: string, lines: readonly (string | undefined)[]) => ({
    subject: `Mastbound: ${subject}`,
    link,
    text: [`${subject}.`, ...lines, link].filter((line) => line !== undefined).join("\n"),
  });
  if (notice.type === "approval.waiting") {
    return written(`${agent} is waiting for an approval`, `${origin}/approvals/${id}`, [
      `It was stopped by: ${notice.codes.join(", ")}. The question expires at ${notice.expires_at}.`,
      notice.flag && `It asks because ${notice.flag}.`,
      notice.last &&
        "It has asked so often that further messages are held back for now. The inbox has every question.",
      `On a terminal: mastbound approvals approve ${id}`,
    ]);
  }
  const whom = notice.covers === "owner" ? " in one person's sessions" : "";
  const again = notice.type === "case.renewed" ? ", again" : "";
  return written(`${agent} ${CAUGHT[notice.playbook]}${again}`, `${origin}/cases/${id}`, [
    notice.flagged_until &&
      `It is flagged${whom} until ${notice.flagged_until}: all that it does beyond reading asks a person.`,
    notice.paused_until && `It is paused${whom} until ${notice.paused_until}.`,
    `On a terminal: mastbound cases show ${id}`,
  ]);
}
