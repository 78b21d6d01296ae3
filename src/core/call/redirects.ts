import { mayFollow } from "../gate/under-way.js";
import { resolveCall, toolLocationIn } from "../resolve/resolve.js";
import type { Allowed } from "./admission.js";

/** Resolves the URL to which an allowed call was redirected, and puts it to the gate. `home` is the state folder. */
export function followsRedirect({ attempt, state }: Allowed, url: string, home: string): boolean {
  const { call, grants, policy } = attempt;
  const request = { kind: call.kind, name: call.name, args: { ...call.args, url } };
  return mayFollow(grants, state, call, resolveCall(request, grants, toolLocationIn(policy, request, home)));
}
