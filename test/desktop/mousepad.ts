import { expect } from "vitest";
import { textOf } from "../support/site.js";
import { refOf } from "./world.js";

const TEXT = "Grüße, $(id) 世界";

/** Writes a note in the real Mousepad and saves it. Only what could commit waits for a person. */
export async function writeAndSave(world, run) {
  let outline = "";
  const until = (wanted) =>
    expect
      .poll(async () => (outline = await run.read()), { timeout: 90_000, interval: 100 })
      .toContain(wanted);
  const act = (name, start, args = {}) => run.call(name, { ref: refOf(outline, start), ...args });
  const unasked = async (...call) => {
    const reply = await act(...call);
    expect(reply, JSON.stringify(reply)).toMatchObject({ kind: "done", outcome: { kind: "result" } });
    outline = textOf(reply);
    expect(outline).toMatch(/^Done/);
  };
  const asked = async (...call) => {
    const held = await act(...call);
    expect(held).toMatchObject({ kind: "waiting", codes: ["may_commit"] });
    const { files } = await world.card(held);
    outline = textOf(await run.approve(held));
    expect(outline).toMatch(/^Done/);
    return files[0];
  };

  await until('menu "File"');
  const first = refOf(outline, "text");
  await unasked("desktop_type", "text", { text: `${TEXT}!` });
  await until(`${TEXT}!`);
  expect(await run.call("desktop_type", { ref: first, text: "again" })).toMatchObject({ kind: "refused" });
  await unasked("desktop_key", "text", { key: "BackSpace" });
  await until(`"${TEXT}"`);
  await asked("desktop_key", "text", { key: "Return" });
  await until(`"${TEXT}\\n"`);

  await unasked("desktop_press", 'menu "File"');

  await until('menu item "Save As');
  expect(await asked("desktop_press", 'menu item "Save As')).toMatch(
    /^menu item "Save As.*" in menu "File" in .*Mousepad"$/,
  );
  await until('push button "Save"');
  const dialog = () => (outline = outline.slice(outline.lastIndexOf("\n", outline.indexOf('"Save As"'))));
  dialog();
  await unasked("desktop_type", "text", { text: "note.txt" });
  dialog();
  // Activating a text field submits its dialog, as Enter does.
  await asked("desktop_press", "text");
  await until("note.txt - Mousepad");
  return `${TEXT}\n`;
}
