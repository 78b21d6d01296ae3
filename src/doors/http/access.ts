// Who may use which route, and on whose runs, sessions and approvals.
import { MastboundError } from "../../base/errors.js";
import { ROLES } from "../../gate/narrow.js";
import type { Starter } from "../../gate/state.js";
import { mayAnswer } from "../../guard/answer.js";
import { isSameStarter } from "../../guard/sessions.js";
import type { Ledger } from "../../ledger/ledger.js";
import type { Approval, Run, Session } from "../../ledger/rows.js";
import type { Access, Subject } from "./route.js";

const VIA: Readonly<Record<Exclude<Access["who"], "anyone">, readonly Starter["via"][]>> = {
  person: ["person"],
  bearer: ["person", "token"],
  app: ["token", "connection"],
};

/** The ledger, and the one project of it that this server serves. */
export interface Realm {
  readonly ledger: Ledger;
  readonly project: string;
}

type Check = (id: string, starter: Starter, realm: Realm) => Promise<boolean>;

const SUBJECTS: Readonly<Record<Subject, Check>> = {
  "see run": of(runIn, seesRun),
  "drive run": of(runIn, (run, starter) => isSameStarter(run.terms.starter, starter)),
  "see session": of(sessionIn, (session, starter) => isAdmin(starter) || ownsSession(session, starter)),
  // A bare connection's session is driven by that connection alone.
  "drive session": of(
    sessionIn,
    (session, starter) => session.standing === null && ownsSession(session, starter),
  ),
  "see approval": async (id, starter, realm) => {
    const approval = await approvalIn(id, realm);
    return (
      approval !== undefined &&
      (mayAnswer(approval, starter) || SUBJECTS["see run"](approval.run, starter, realm))
    );
  },
  "answer approval": of(approvalIn, mayAnswer),
  agent: async (id, starter) => mayUseAgent(id, starter),
  credential: async (id, starter, { ledger, project }) => {
    const credential = await ledger.people.credential("id", id);
    return credential?.project === project && (isAdmin(starter) || credential.person === starter.name);
  },
};

/** Throws unless this caller may use the route on what `id` names. Another's looks just like one that is not there. */
export async function checkAccess(
  { who, role = "viewer", subject }: Access,
  starter: Starter | undefined,
  id: string,
  realm: Realm,
): Promise<void> {
  if (who === "anyone") return;
  if (starter === undefined) {
    throw new MastboundError(
      "not_signed_in",
      "this needs a good credential",
      "Send a token as a Bearer, or sign in.",
    );
  }
  if (!VIA[who].includes(starter.via)) {
    throw new MastboundError(
      "not_allowed",
      `a ${starter.via} may not do this`,
      `It is for a ${VIA[who].join(" or a ")}.`,
    );
  }
  if (ROLES.indexOf(starter.role) < ROLES.indexOf(role)) {
    throw new MastboundError("not_allowed", `this takes the role ${role}`, "Ask an admin.");
  }
  if (subject !== undefined && !(/^[\w-]{1,64}$/.test(id) && (await SUBJECTS[subject](id, starter, realm)))) {
    throw new MastboundError("not_found", `you have no such ${subject.split(" ").at(-1)}`, "Check its id.");
  }
}

/** Admins see all runs, people their own, and a token only those that it started. */
export function seesRun(run: Run, starter: Starter): boolean {
  if (starter.via !== "person") return isSameStarter(run.terms.starter, starter);
  return isAdmin(starter) || run.owner === starter.name;
}

/** Whether an agent is within a caller's scope. */
export function mayUseAgent(agent: string, { credential }: Starter): boolean {
  return credential?.agents.includes(agent) ?? true;
}

function isAdmin({ role, via }: Starter): boolean {
  return role === "admin" && via === "person";
}

function ownsSession({ owner, agent }: Session, starter: Starter): boolean {
  return owner === starter.name && mayUseAgent(agent, starter);
}

function of<T>(
  find: (id: string, realm: Realm) => Promise<T | undefined>,
  test: (found: T, starter: Starter) => boolean,
): Check {
  return async (id, starter, realm) => {
    const found = await find(id, realm);
    return found !== undefined && test(found, starter);
  };
}

async function runIn(id: string, { ledger, project }: Realm): Promise<Run | undefined> {
  const run = await ledger.run(id);
  return run?.project === project ? run : undefined;
}

async function sessionIn(id: string, { ledger, project }: Realm): Promise<Session | undefined> {
  const session = await ledger.session(id);
  return session?.project === project ? session : undefined;
}

async function approvalIn(id: string, { ledger, project }: Realm): Promise<Approval | undefined> {
  const approval = await ledger.approval(id);
  return approval?.ask.project === project ? approval : undefined;
}
