import { placesOf } from "../config/places.js";
import type { Reading } from "../gate/call.js";
import { type Tests, textsIn } from "../gate/conditions.js";
import { valuesAt } from "../gate/fields.js";
import { namesOperation, type Permit } from "../gate/permits.js";
import { addressDomain, urlParts } from "./addresses.js";
import { isLinkless } from "./links.js";
import type { Request } from "./request.js";

/** Each set of tests that a permit puts to this call, with the argument that it is put to. */
export function testsFor(request: Request, permits: readonly Permit[]): { name: string; tests: Tests }[] {
  return permits.flatMap((permit) =>
    permit.args === "any" || !namesOperation(permit, request)
      ? []
      : Object.entries(permit.args).flatMap(([name, conditions]) =>
          conditions.flatMap((tests) => (typeof tests === "string" ? [] : [{ name, tests }])),
        ),
  );
}

/** Parses the texts that permits test, and only in the ways that they test them. */
export function readingsOf(request: Request, permits: readonly Permit[], base: string): Map<string, Reading> {
  const readings = new Map<string, Reading>();
  for (const { name, tests } of testsFor(request, permits)) {
    for (const text of valuesAt(request.args, name).flatMap(textsIn)) {
      const known = readings.get(text);
      readings.set(text, {
        ...known,
        ...((tests.domain || tests.scheme) && (urlParts(text) ?? { domain: addressDomain(text) })),
        ...(tests.under && { places: placesOf(text, base) }),
        ...(tests.links && { linkless: known?.linkless ?? isLinkless(text) }),
      });
    }
  }
  return readings;
}
