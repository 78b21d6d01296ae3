import type { Command } from "commander";
import { stringify } from "yaml";
import { getKey, setKey, unsetKey } from "../../setup/config-keys.js";
import { answerNo, type CommonOptions, configOf, subcommand, thisMachine } from "../options.js";
import { printAs } from "../output.js";

/** Adds `config`. */
export function register(program: Command): void {
  const config = program
    .command("config")
    .description("read and change mastbound.yaml, keeping its comments");

  subcommand(config, "get <key>", "print what the file says under a key; exit 1 if it does not say").action(
    (key: string, options: CommonOptions) => {
      const value = getKey(configOf(options), thisMachine(), key);
      printAs(options.json, { key, value }, () => {
        if (value === undefined) return [];
        return typeof value === "string" ? [value] : stringify(value).trimEnd().split("\n");
      });
      if (value === undefined) answerNo();
    },
  );

  subcommand(
    config,
    "set <key> <value>",
    "set a key, such as agent.reviewer; give a list or map as YAML",
  ).action(async (key: string, value: string, options: CommonOptions) => {
    await setKey(configOf(options), thisMachine(), key, value);
    printAs(options.json, { set: key }, () => [`Set ${key}.`]);
  });

  subcommand(config, "unset <key>", "remove a key, so that its default holds").action(
    async (key: string, options: CommonOptions) => {
      const removed = await unsetKey(configOf(options), thisMachine(), key);
      printAs(options.json, { unset: key, removed }, () => [
        removed ? `Removed ${key}.` : `${key} was not set.`,
      ]);
    },
  );
}
