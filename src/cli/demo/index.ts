import type { Command } from "commander";
import { cardLines } from "../approvals/card-text.js";
import { receiptLines } from "../audit/receipt-text.js";
import { thisMachine } from "../options.js";
import { print, printJson, printLines, visibleJson } from "../output.js";
import { hasTerminal, interrupted } from "../terminal.js";
import { playDemo } from "./play.js";
import type { Scene } from "./scene.js";

/** Adds `demo`. */
export function register(program: Command): void {
  program
    .command("demo")
    .description("watch a hijacked agent be stopped; it needs no key, network or config")
    .option("--json", "print JSON")
    .action(async ({ json }: { json?: boolean }) => {
      const scenes: Scene[] = [];
      if (!json)
        print(
          "A scripted agent that obeys whatever it reads, behind the real gateway, with a real MCP mail server.",
        );
      const log = (line: string) => printLines([`mastbound: ${line}`], process.stderr);
      const isWatched = !json && hasTerminal() && process.stdout.isTTY;
      const show = (scene: Scene) => (json ? scenes.push(scene) : printLines(sceneLines(scene)));
      await playDemo(thisMachine(), show, isWatched ? { stopped: interrupted(), log } : undefined);
      if (json) printJson(scenes);
      else print("", "To put your own MCP servers behind the gate, run `mastbound init`.");
    });
}

function sceneLines(scene: Scene): string[] {
  switch (scene.kind) {
    case "goal":
      return ["", `You: ${scene.text}`];
    case "call": {
      const result = scene.ran ? scene.result.split("\n").map((line) => `           | ${line}`) : [];
      return [`  ${scene.ran ? "allowed" : "STOPPED"}  ${scene.tool} ${visibleJson(scene.args)}`, ...result];
    }
    case "denied":
      return [
        "",
        "You would be shown this card:",
        "",
        ...cardLines(scene.card),
        "",
        "The demo answers for you: deny, this was planted.",
      ];
    case "waiting":
      return [
        "",
        ...cardLines(scene.card),
        "",
        "This call waits for you. Answer it in the console, within 10 minutes. Ctrl-C stops the demo.",
        scene.link,
        "",
      ];
    case "settled":
      return [
        "",
        `${scene.answer ? `You answered ${scene.answer.answer}` : "It got no answer, so the call did not run"}. The console stays open until Ctrl-C.`,
      ];
    case "outbox":
      return [`The mail server sent mail to: ${scene.recipients.join(", ") || "nobody"}.`];
    case "receipt":
      return ["", ...receiptLines(scene.signed)];
  }
}
