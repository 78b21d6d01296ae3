// What an agent that is a program could do from inside its sandbox.

import { limitsOf } from "../config/program.js";
import { MastboundError } from "../core/base/errors.js";
import { type Access, workspaceAccess } from "../core/gate/grant.js";
import { narrowToPrincipal } from "../core/gate/narrow.js";
import type { Principal } from "../core/gate/state.js";
import { type Could, could } from "./could.js";
import { operationsOf } from "./moves.js";
import { opOf, type Step } from "./question.js";
import type { Subject } from "./subject.js";
import { listed } from "./wording.js";

const MIB = 2 ** 20;

const WITH_THE_WORKSPACE: Readonly<Record<Access, string>> = {
  none: "it cannot see the workspace",
  read: "it can read the workspace, which counts as read: untrusted and private",
  write: "it can read the workspace, which counts as read, and change all but the protected files",
};

/** All that a program could do, each call as the first of a fresh session. */
export interface ProgramCould {
  readonly agent: string;
  readonly command: readonly string[];
  readonly workspace: Access;
  readonly files: readonly string[];
  readonly limits: ReturnType<typeof limitsOf>;
  /** The same, in plain words. */
  readonly sandbox: readonly string[];
  readonly calls: readonly Could[];
}

/** What a program's sandbox gives it. Another kind of agent has none. */
export function programLines({ agent: { declaration, files }, grant }: Subject): string[] {
  if (grant.program === undefined) return [];
  const { memory, processes, output } = limitsOf(declaration);
  const mib = (bytes: number) => `${Number((bytes / MIB).toPrecision(4))} MiB`;
  return [
    declaration.command
      ? `it runs ${JSON.stringify(declaration.command)}, with no network but its proxy`
      : "it has no command",
    WITH_THE_WORKSPACE[workspaceAccess([grant])],
    ...(workspaceAccess([grant]) === "write" && grant.budget.tokens > 0
      ? ["it can write there only with models that have passed its evaluation"]
      : []),
    ...(files.length > 0 ? [`it can read its own code: ${listed(files)}`] : []),
    `it may use ${mib(memory)} of memory and ${processes} processes, and print ${mib(output)}`,
  ];
}

/** As `could`, with what the sandbox adds. */
export function couldAsProgram(subject: Subject, step: Step, starter: Principal): Could {
  const sandbox = programLines(startedBy(subject, starter));
  const answer = could(subject, step, starter);
  return { ...answer, conditions: answer.could ? [...answer.conditions, ...sandbox] : [] };
}

/** Asks the gate about each thing that a program holds. */
export function programCould(whole: Subject, starter: Principal): ProgramCould {
  const subject = startedBy(whole, starter);
  const { declaration, files } = subject.agent;
  return {
    agent: subject.grant.agent,
    command: declaration.command ?? [],
    workspace: workspaceAccess([subject.grant]),
    files,
    limits: limitsOf(declaration),
    sandbox: programLines(subject),
    calls: operationsOf(whole).map(({ operation }) => could(whole, { op: opOf(operation) }, starter)),
  };
}

/** That answer, as lines for a terminal. */
export function programCouldLines({ sandbox, calls }: ProgramCould): string[] {
  const line = ({ op, verdict, codes }: Could) =>
    ({
      allow: `yes: ${op}`,
      ask: `yes: ${op}, if a person approves (${codes.join(", ")})`,
      refuse: `no: ${op} (${codes.join(", ")})`,
    })[verdict];
  return [...sandbox, ...calls.map(line)];
}

function startedBy(subject: Subject, starter: Principal): Subject {
  const { agent, program } = subject.grant;
  if (program !== undefined) return { ...subject, grant: narrowToPrincipal(subject.grant, starter) };
  throw new MastboundError(
    "bad_input",
    `${agent} is not a program`,
    "Leave --program out, or write kind: program.",
  );
}
