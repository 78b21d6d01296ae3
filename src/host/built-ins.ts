import type { Ledger } from "../store/ledger.js";
import type { BuiltIns } from "../tools/ports.js";
import { lazyDesktop } from "./desktop.js";

/** The built-in operations, loaded on first use: an agent that holds none pays nothing for them. */
export function lazyBuiltIns(ledger: Ledger, desktop = lazyDesktop(ledger)): BuiltIns {
  let loading: Promise<BuiltIns> | undefined;
  return async (name, args, context) => {
    loading ??= import("../tools/built-ins.js").then(({ builtInsOn }) => builtInsOn(ledger, desktop));
    return (await loading)(name, args, context);
  };
}
