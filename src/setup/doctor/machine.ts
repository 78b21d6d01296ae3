import { accessSync, constants, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import satisfies from "semver/functions/satisfies.js";
import which from "which";
import { messageOf } from "../../core/base/errors.js";
import { isWithin } from "../../core/gate/protected.js";
import { PACKAGE_FOLDER } from "../../core/installation.js";
import { placesOf } from "../../core/resolve/places.js";
import type { Shell } from "../clients/clients.js";
import { type Finding, ok, problem, warning } from "./finding.js";

const ELSEWHERE = "Set MASTBOUND_HOME to a folder of your own.";

/** Whether this version of Node is one that the package supports. */
export function checkNode(version: string): Finding {
  const supported: string = JSON.parse(readFileSync(join(PACKAGE_FOLDER, "package.json"), "utf8")).engines
    .node;
  if (satisfies(version, supported)) return ok("node", `Node ${version}`);
  return problem("node", `Node ${version} is not supported`, `Install Node ${supported}.`);
}

/** Whether the state folder can be used, and is its owner's alone. */
export function checkState(home: string, { platform }: Shell): Finding {
  try {
    const stats = statSync(home, { throwIfNoEntry: false });
    if (stats === undefined) return ok("state", `${home} is made on first use`);
    if (!stats.isDirectory()) return problem("state", `${home} is not a folder`, ELSEWHERE);
    accessSync(home, constants.R_OK | constants.W_OK);
    if (platform === "win32" || (stats.mode & 0o077) === 0) return ok("state", home);
    return problem(
      "state",
      `${home} is open to other users`,
      `Run \`chmod 700\` on it, if it is yours alone.`,
    );
  } catch (error) {
    return problem("state", `${home} cannot be used: ${messageOf(error)}`, ELSEWHERE);
  }
}

/** A warning if tools are given a folder that holds the state folder. */
export function checkStatePlace(home: string, workspace: readonly string[]): Finding[] {
  const holder = workspace.find((folder) => placesOf(home, home).some((place) => isWithin(folder, place)));
  if (holder === undefined) return [];
  const message = `the state folder is inside the workspace ${holder}, where a listing can show its files' names`;
  return [
    warning("state", message, "Narrow `workspace` in mastbound.yaml, or move MASTBOUND_HOME out of it."),
  ];
}

/** Whether `notifier`, the program that shows notifications, is there and has a desktop to show them on. */
export function checkNotifications(notifier: string, { env, platform }: Shell): Finding {
  const watch = "keep `mastbound approvals watch` open in a terminal.";
  if (which.sync(notifier, { path: env.PATH ?? "", nothrow: true }) === null) {
    return warning("notifications", `${notifier} is not installed`, `Install it, or ${watch}`);
  }
  if (platform === "linux" && !env.DBUS_SESSION_BUS_ADDRESS && !env.DISPLAY && !env.WAYLAND_DISPLAY) {
    return warning("notifications", "there is no desktop session here", `To see held calls, ${watch}`);
  }
  return ok("notifications", `${notifier} is installed; none was sent to try it`);
}
