// Some tools write a file other than the one that they are given: they replace its extension, or join a name to it.
import { extname, posix } from "node:path";
import type { LocalFile } from "../gate/call.js";
import { type JsonObject, own } from "../gate/json.js";
import { joinedArgument, type Label } from "../gate/label.js";
import type { placesOf } from "./places.js";

/** Adds each file that the labels' `also_writes` make of the given ones. `locate` finds where paths really lead. */
export function withAlsoWritten(
  files: readonly LocalFile[],
  labels: readonly Label[],
  args: JsonObject,
  locate: (paths: readonly string[]) => LocalFile[],
): readonly LocalFile[] {
  if (labels.every((label) => label.also_writes === undefined)) return files;
  const forms = new Map(labels.flatMap((label) => Object.entries(label.also_writes ?? {})));
  const more = [...forms].flatMap(([arg, endings]) =>
    endings.flatMap((ending) => {
      const given = files.filter((file) => file.arg === arg);
      const joined = joinedArgument(ending);
      const name = joined === undefined ? ending : own(args, joined);
      // Without both parts the server chooses the file, so the missing one counts as no usable path.
      if (typeof name !== "string" || name === "" || (joined && given.length === 0))
        return locate([""]).map((file) => ({ ...file, arg: given.length > 0 && joined ? joined : arg }));
      const written = (place: string) =>
        ending.startsWith(".")
          ? place.slice(0, place.length - extname(place).length) + ending
          : posix.join(place, name);
      return given.flatMap(({ places }) =>
        locate(places.map(written)).map((file) => ({ ...file, arg, from: places[0] })),
      );
    }),
  );
  return [...files, ...more];
}

/** Extends a `placesOf` with the files that a tool makes of each path, so that a permit's `under` tests those too. */
export function placesWritten(files: readonly LocalFile[], places: typeof placesOf): typeof placesOf {
  const made = files.filter((file) => file.from !== undefined);
  return (given, base) => {
    const found = places(given, base);
    return [...found, ...made.flatMap((file) => (file.from === found[0] ? file.places : []))];
  };
}
