import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { CLI, interview } from "../support/project.js";

const PLACEHOLDER = /\b(?:ID|NAME|SESSION)\b/;

export const linesOf = ({ text }) => text.trim().split("\n");
export const withoutComment = (line) => line.replace(/ +# .*/, "");
export const exitCodeOf = (line) => (line.includes("# exits 1:") ? 1 : 0);

/** A terminal in a project, with what its user answers to each question. `stand` gives what a placeholder stands for. */
export function shellIn({ root, folder, env }, answer = (_question) => "y") {
  mkdirSync(join(root, "bin"), { recursive: true });
  symlinkSync(CLI, join(root, "bin/mastbound"));
  const options = { cwd: folder, env: { ...env, PATH: `${join(root, "bin")}:${env.PATH}` } };
  return async (line, stand) => {
    const command = withoutComment(line);
    const typed = PLACEHOLDER.test(command) ? command.replace(PLACEHOLDER, await stand(command)) : command;
    return interview(["bash", "-eo", "pipefail", "-c", typed], answer, options);
  };
}
