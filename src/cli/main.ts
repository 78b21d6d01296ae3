#!/usr/bin/env node
import { codeOf } from "../core/base/errors.js";
import { runCommand } from "./program.js";

// A reader such as `head` may hang up early.
process.stdout.on("error", (error) => {
  if (codeOf(error) !== "EPIPE") throw error;
});

await runCommand(process.argv.slice(2));
