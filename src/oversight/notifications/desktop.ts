import { execFile, spawn } from "node:child_process";
import { outsideOptions } from "../../config/exposed.js";

/** The action that a click on the notification itself invokes, by the Desktop Notifications Specification. */
const CLICK = "default";

const WINDOWS_BALLOON = `
Add-Type -AssemblyName System.Windows.Forms, System.Drawing
$icon = New-Object System.Windows.Forms.NotifyIcon -Property @{ Icon = [System.Drawing.SystemIcons]::Shield; Visible = $true }
$icon.ShowBalloonTip(10000, $env:MASTBOUND_TITLE, $env:MASTBOUND_BODY, 'Info')
Start-Sleep 10
$icon.Dispose()`;

const MAC_NOTIFICATION = [
  "on run argv",
  "display notification (item 2 of argv) with title (item 1 of argv)",
  "end run",
];

/** The program that shows a notification on this platform. The texts are its arguments, and never part of a script. */
export function notifier(
  platform: NodeJS.Platform,
  title: string,
  body: string,
): { command: string; args: string[] } {
  if (platform === "darwin") {
    return { command: "osascript", args: [...MAC_NOTIFICATION.flatMap((line) => ["-e", line]), title, body] };
  }
  if (platform === "win32")
    return { command: "powershell", args: ["-NoProfile", "-Command", WINDOWS_BALLOON] };
  // Some Linux desktops read the body as markup.
  return {
    command: "notify-send",
    args: ["--app-name=Mastbound", "--", title, body.replace(/[<>&\\]/g, "_")],
  };
}

/**
 * Shows a desktop notification if it can, and says whether it was clicked before the signal fired. Only
 * `notify-send` reports a click. It never fails: the held result says all that the notification does.
 */
export async function notifyDesktop(
  title: string,
  body: string,
  workspace: readonly string[],
  signal: AbortSignal,
): Promise<boolean> {
  const { command, args } = notifier(process.platform, title, body);
  const started = notifierOptions(title, body, workspace);
  const show = (options: readonly string[]) =>
    new Promise<{ stdout: string; stderr: string }>((resolve) => {
      execFile(command, [...options, ...args], { ...started, signal }, (_, stdout, stderr) =>
        resolve({ stdout, stderr }),
      );
    });
  const { stdout, stderr } = await show(command === "notify-send" ? [`--action=${CLICK}=Open`] : []);
  // An older libnotify, such as Ubuntu 22.04's, refuses the option and shows nothing.
  if (stderr.includes("--action")) await show([]);
  return stdout.trim() === CLICK;
}

/** Shows a notification that outlives this process, and so takes no click. It never fails. */
export function leaveOnDesktop(title: string, body: string, workspace: readonly string[]): void {
  const { command, args } = notifier(process.platform, title, body);
  spawn(command, args, { ...notifierOptions(title, body, workspace), stdio: "ignore" })
    .on("error", () => {})
    .unref();
}

/** Opens a file in the desktop's program for it. That program may outlive this one. */
export function openOnDesktop(
  file: string,
  workspace: readonly string[],
  onFailure: (error: Error) => void,
): void {
  spawn("xdg-open", [file], { ...outsideOptions(workspace), stdio: "ignore", detached: true })
    .on("error", onFailure)
    .unref();
}

function notifierOptions(title: string, body: string, workspace: readonly string[]) {
  const { cwd, env } = outsideOptions(workspace);
  return { cwd, env: { ...env, MASTBOUND_TITLE: title, MASTBOUND_BODY: body }, windowsHide: true };
}
