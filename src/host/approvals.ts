import { readFileSync, realpathSync } from "node:fs";
import writeFile from "write-file-atomic";
import { agentFrom } from "../config/agent.js";
import type { Machine } from "../config/machine.js";
import { loadAgent, loadProject } from "../config/project.js";
import { parseSource } from "../config/source.js";
import { encodedLike, readText } from "../config/text.js";
import { answerApproval, type PermitWriter } from "../core/approvals/answer.js";
import { MastboundError } from "../core/base/errors.js";
import { CONFIG_BYTES, tooLarge } from "../core/base/limits.js";
import type { GivenAnswer } from "../core/gate/approvals/answering.js";
import { isOfAgent } from "../core/sessions/sessions.js";
import { permitText, withPermit } from "../editing/add-permit.js";
import type { Ledger } from "../store/ledger.js";
import { localAdmin } from "./ledger.js";

/** Records the answer of the person at this machine's terminal. */
export function answerAsLocalPerson(
  ledger: Ledger,
  machine: Machine,
  given: Omit<GivenAnswer, "by">,
): Promise<void> {
  return answerApproval(
    ledger,
    { ...given, by: localAdmin(machine, "person") },
    Date.now(),
    permitWriter(machine),
  );
}

/** Adds a permit to the declaration, unless the declaration would then not load. */
export function permitWriter(machine: Machine): PermitWriter {
  return async ({ ask }, permit) => {
    const project = loadProject(ask.project, machine);
    const agent = loadAgent(project, ask.agent);
    if (!isOfAgent(ask, { project, agent })) {
      throw new MastboundError(
        "not_answerable",
        `this card is from an earlier agent called ${ask.agent}`,
        "Deny it.",
      );
    }
    const { file } = agent;
    const edited = withPermit(readText(file, CONFIG_BYTES), file, permitText(permit));
    if (Buffer.byteLength(edited) > CONFIG_BYTES) throw tooLarge(`${file}, with this permit,`, CONFIG_BYTES);
    agentFrom(parseSource(edited, file), project);
    await writeFile(realpathSync(file), encodedLike(readFileSync(file), edited));
  };
}
