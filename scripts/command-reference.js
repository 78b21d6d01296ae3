const COMMON = ["--config", "--json"];

const code = (text) => `\`${text}\``;
const row = (...cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
const leavesOf = (command) => (command.commands.length > 0 ? command.commands.flatMap(leavesOf) : [command]);
const nameOf = (command) =>
  [...(command.parent.parent ? [nameOf(command.parent)] : []), command.name()].join(" ");

function usageOf(command) {
  const words = command.registeredArguments.map((argument) => {
    const word = `${argument.name()}${argument.variadic ? "..." : ""}`;
    return argument.required ? `<${word}>` : `[${word}]`;
  });
  return code([nameOf(command), ...words].join(" "));
}

function commandRow(command) {
  const choices = command.registeredArguments.flatMap(({ argChoices }) => argChoices ?? []);
  const among = choices.length > 0 ? ` (${choices.map(code).join(", ")})` : "";
  return row(`**${usageOf(command)}**`, command.description() + among);
}

function optionRows(command) {
  const help = command.createHelp();
  return command.options
    .filter(({ long, hidden }) => !hidden && !COMMON.includes(long))
    .map((option) =>
      row(code(option.flags), `${option.mandatory ? "required: " : ""}${help.optionDescription(option)}`),
    );
}

/** The options that all of a group's commands have stand once, at its end. */
function groupRows(group) {
  const leaves = leavesOf(group);
  const [first, ...others] = leaves.map(optionRows);
  const shared = others.length > 0 ? first.filter((one) => others.every((rows) => rows.includes(one))) : [];
  return [
    ...leaves.flatMap((leaf) => [
      commandRow(leaf),
      ...optionRows(leaf).filter((one) => !shared.includes(one)),
    ]),
    ...(shared.length > 0 ? [row("**Each of these**", ""), ...shared] : []),
  ];
}

function section(title, rows) {
  return [
    `## ${title}`,
    "",
    row("Command, then its options", "Meaning"),
    row("---", "---"),
    ...rows,
    "",
  ].join("\n");
}

/** The text of docs/commands.md, from the program that parses the command line. */
export function commandReference(program) {
  const lacking = (flag) =>
    leavesOf(program)
      .filter(({ options }) => !options.some(({ long }) => long === flag))
      .map((command) => code(nameOf(command)))
      .join(", ");
  const isGroup = ({ commands }) => commands.length > 0;
  const sections = [
    section("Single commands", program.commands.filter((one) => !isGroup(one)).flatMap(groupRows)),
    ...program.commands.filter(isGroup).map((group) => section(group.name(), groupRows(group))),
  ];
  return `# Commands

<!-- Written by \`npm run schemas\`, from src/cli/. Do not edit it here. -->

Each command follows the word \`mastbound\`. Exit code 0 means yes, 1 that the answer is no, and 2 that the command could
not do its job: then it prints an \`error:\` line and a \`hint:\` line to standard error, with \`--json\` too.
[\`exec\`](sandbox.md) and [\`hook\`](hooks.md#when-a-hook-breaks) have exit codes of their own.

| Option | Meaning | Every command takes it, except |
| --- | --- | --- |
| \`--help\` | Shows how to use the command. | |
| \`--config <file>\` | The [config](config.md). By default, \`mastbound.yaml\` in this folder. | ${lacking("--config")} |
| \`--json\` | Prints JSON. | ${lacking("--json")} |

${sections.join("\n")}`;
}
