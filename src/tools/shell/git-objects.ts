// Git believes an object's name. One under a false name would stand in for the true one, even for one yet to come.
import { createHash } from "node:crypto";
import { closeSync, createReadStream, existsSync, openSync, renameSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createInflate } from "node:zlib";
import { filesIn, place } from "./git-files.js";
import type { Plumbing } from "./plumbing.js";

const LOOSE = /^objects\/[\da-f]{2}\/(?:[\da-f]{38}|[\da-f]{62})$/;
const PACK = /^objects\/pack\/pack-[\da-f]+\.pack$/;

/** Adds a copy's objects to the real repository, each under the name that its content gives it. Tells whether any was new. */
export async function takeObjects(copy: string, real: string, git: Plumbing): Promise<boolean> {
  const added = filesIn(copy, "objects").filter((name) => !existsSync(join(real, name)));
  for (const name of added.filter((name) => LOOSE.test(name))) {
    if (!(await isTrulyNamed(copy, name))) continue;
    place(join(copy, name), join(real, `${name}.${process.pid}`));
    renameSync(join(real, `${name}.${process.pid}`), join(real, name));
  }
  for (const name of added.filter((name) => PACK.test(name))) {
    const pack = openSync(join(copy, name), "r");
    try {
      git(["index-pack", "--stdin"], pack);
    } finally {
      closeSync(pack);
    }
  }
  return added.some((name) => LOOSE.test(name) || PACK.test(name));
}

async function isTrulyNamed(copy: string, name: string): Promise<boolean> {
  const id = name.replace("objects", "").replaceAll("/", "");
  const hash = createHash(id.length === 40 ? "sha1" : "sha256");
  await pipeline(createReadStream(join(copy, name)), createInflate(), hash);
  return hash.digest("hex") === id;
}
