// Git trusts an object's name. An object under a false name would replace the real one, even one added later.
import { createHash, randomBytes } from "node:crypto";
import {
  chmodSync,
  copyFileSync,
  createReadStream,
  existsSync,
  mkdirSync,
  renameSync,
  rmSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createInflate } from "node:zlib";
import { pathOfOpen, withFile } from "../../core/base/held.js";
import type { RawPath } from "../../core/base/raw-paths.js";
import { plumbingOf } from "./plumbing.js";
import { filesIn } from "./state.js";

const LOOSE = /^objects\/[\da-f]{2}\/(?:[\da-f]{38}|[\da-f]{62})$/;
const LARGE = /^lfs\/objects\/([\da-f]{2})\/([\da-f]{2})\/\1\2[\da-f]{60}$/;
const PACK = /^objects\/pack\/pack-[\da-f]+\.pack$/;

/** Adds a stand-in's objects to the real repository, each under the name that its content gives it. Tells whether any was new. */
export async function takeObjects(standIn: RawPath, real: string): Promise<boolean> {
  const added = [...filesIn(standIn, "objects"), ...filesIn(standIn, "lfs/objects")].filter(
    (name) => (LOOSE.test(name) || LARGE.test(name) || PACK.test(name)) && !existsSync(join(real, name)),
  );
  for (const name of added) {
    if (PACK.test(name))
      withFile(`${standIn}/${name}`, (pack) => plumbingOf(real)(["index-pack", "--stdin"], pack));
    else await takeLoose(standIn, real, name);
  }
  return added.length > 0;
}

async function takeLoose(standIn: RawPath, real: string, name: string): Promise<void> {
  // The copy is what is checked, since the command can still change its own. Git clears such a name away in time.
  const copy = join(real, `objects/tmp_obj_${randomBytes(6).toString("hex")}`);
  try {
    withFile(`${standIn}/${name}`, (fd) => copyFileSync(pathOfOpen(fd), copy));
    chmodSync(copy, 0o444);
    const id = LARGE.test(name) ? basename(name) : name.replace("objects", "").replaceAll("/", "");
    const hash = createHash(id.length === 40 ? "sha1" : "sha256");
    await pipeline([createReadStream(copy), ...(LARGE.test(name) ? [] : [createInflate()]), hash]);
    if (hash.digest("hex") !== id) return;
    mkdirSync(dirname(join(real, name)), { recursive: true });
    renameSync(copy, join(real, name));
  } finally {
    rmSync(copy, { force: true });
  }
}
