import { spawn } from "node:child_process";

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

/** Shows a desktop notification if it can. It never delays or fails a call: the held result says the same. */
export function notifyDesktop(title: string, body: string): void {
  const { command, args } = notifier(process.platform, title, body);
  const env = { ...process.env, MASTBOUND_TITLE: title, MASTBOUND_BODY: body };
  spawn(command, args, { env, stdio: "ignore", timeout: 15_000, windowsHide: true })
    .on("error", () => {})
    .unref();
}
