// Looks up what a route names, and asks the gate whether the caller may do that to it.
import { MastboundError } from "../../core/base/errors.js";
import { type Approval, audienceOf, type Run, type Session } from "../../core/chain/rows.js";
import { type Action, may } from "../../core/gate/access.js";
import type { Principal } from "../../core/gate/state.js";
import type { Ledger } from "../../store/ledger.js";
import type { Access, Subject } from "./route.js";

const VIA: Readonly<Record<Exclude<Access["who"], "anyone">, readonly Principal["via"][]>> = {
  person: ["person"],
  bearer: ["person", "token"],
  app: ["token", "connection"],
};

/** The ledger, and the one project of it that this server serves. */
export interface ServedProject {
  readonly ledger: Ledger;
  readonly project: string;
}

type Check = (id: string, starter: Principal, served: ServedProject) => Promise<boolean>;

const SUBJECTS: Readonly<Record<Subject, Check>> = {
  "see run": of(runIn, ({ terms }) => ({ kind: "see run", starter: terms.starter })),
  "drive run": of(runIn, ({ terms }) => ({ kind: "drive run", starter: terms.starter })),
  "see session": of(sessionIn, (session) => ({ kind: "see session", ...session })),
  "drive session": of(sessionIn, (session) => ({ kind: "drive session", ...session })),
  "see approval": async (id, starter, served) => {
    const approval = await approvalIn(id, served);
    if (approval === undefined) return false;
    return (
      may(starter, { kind: "answer", ...audienceOf(approval.ask) }) ||
      SUBJECTS["see run"](approval.run, starter, served)
    );
  },
  "answer approval": of(approvalIn, ({ ask }) => ({ kind: "answer", ...audienceOf(ask) })),
  agent: async (agent, starter) => may(starter, { kind: "use agent", agent }),
  credential: async (id, starter, { ledger, project }) => {
    const credential = await ledger.people.credential("id", id);
    return (
      credential?.project === project && may(starter, { kind: "manage credential", owner: credential.person })
    );
  },
};

/** Throws unless this caller may use the route on what `id` names. Another person's item is reported as not found. */
export async function checkAccess(
  { who, role = "viewer", subject }: Access,
  starter: Principal | undefined,
  id: string,
  served: ServedProject,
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
  if (!may(starter, { kind: "act as", role })) {
    throw new MastboundError("not_allowed", `this takes the role ${role}`, "Ask an admin.");
  }
  if (
    subject !== undefined &&
    !(/^[\w-]{1,64}$/.test(id) && (await SUBJECTS[subject](id, starter, served)))
  ) {
    throw new MastboundError("not_found", `you have no such ${subject.split(" ").at(-1)}`, "Check its id.");
  }
}

function of<T>(
  find: (id: string, served: ServedProject) => Promise<T | undefined>,
  actionOn: (found: T) => Action,
): Check {
  return async (id, starter, served) => {
    const found = await find(id, served);
    return found !== undefined && may(starter, actionOn(found));
  };
}

async function runIn(id: string, { ledger, project }: ServedProject): Promise<Run | undefined> {
  const run = await ledger.run(id);
  return run?.project === project ? run : undefined;
}

async function sessionIn(id: string, { ledger, project }: ServedProject): Promise<Session | undefined> {
  const session = await ledger.session(id);
  return session?.project === project ? session : undefined;
}

async function approvalIn(id: string, { ledger, project }: ServedProject): Promise<Approval | undefined> {
  const approval = await ledger.approval(id);
  return approval?.ask.project === project ? approval : undefined;
}
