import { type Command, InvalidArgumentError, Option } from "commander";
import { identitiesOf } from "../../auth/people.js";
import { loadProject, type Project } from "../../config/project.js";
import { money } from "../../config/values.js";
import { MastboundError } from "../../core/base/errors.js";
import { moneyText } from "../../core/gate/budget.js";
import { type Amount, type Measure, measureText } from "../../core/gate/spending.js";
import { CAPS, type Caps, NOTHING, plus } from "../../core/spending/caps.js";
import { type IfMissing, withLedger } from "../../host/ledger.js";
import {
  type CallerCaps,
  callerNamed,
  capsOf,
  type UsageReport,
  usageOf,
} from "../../models/spending/usage.js";
import type { Ledger } from "../../store/ledger.js";
import { type CommonOptions, configOf, positiveInteger, subcommand, thisMachine } from "../options.js";
import { printAs, table, timeOf } from "../output.js";

const MOST_DAYS = 3660;

type Setting = number | "none" | "default";

/** Adds `gateway`. */
export function register(program: Command): void {
  const gateway = program.command("gateway").description("cap and see what is spent on models");

  const budget = subcommand(
    gateway,
    "budget [caller]",
    "show caps, or set those of agent:NAME, token:NAME or connection:NAME",
  );
  const flags = CAPS.map(({ name, measure, period }) => {
    const flag = new Option(
      `--${name.replaceAll("_", "-")} <${measure === "money" ? "amount" : "count"}>`,
      `the most ${measure} in a ${period}; or none, or default`,
    );
    budget.addOption(flag.argParser((text) => settingOf(measure, text)));
    return { name, flag };
  });
  budget.action((named: string | undefined, options: CommonOptions) => {
    const changes: Caps = Object.fromEntries(
      flags.flatMap(({ name, flag }) => {
        const given: Setting | undefined = budget.getOptionValue(flag.attributeName());
        return given === undefined ? [] : [[name, capOf(given)]];
      }),
    );
    return withCaller(
      named,
      options,
      async (ledger, project, caller) => {
        if (Object.keys(changes).length > 0) {
          if (caller === undefined)
            throw new MastboundError("bad_input", "a cap needs a caller", "Name one, such as agent:NAME.");
          await ledger.spending.setCaps(project.file, caller, changes);
        }
        const all = await capsOf(ledger, project, Date.now(), caller ? [caller] : []);
        const callers = all.filter((one) => caller === undefined || one.caller === caller);
        printAs(options.json, { currency: project.settings.gateway.currency, callers }, capLines);
      },
      Object.keys(changes).length > 0 ? "create" : "empty",
    );
  });

  subcommand(gateway, "usage [caller]", "show what was spent, by agent, caller and route")
    .option("--days <count>", "how many UTC days, up to today", dayCount, 30)
    .action((named: string | undefined, options: CommonOptions & { days: number }) =>
      withCaller(named, options, async (ledger, project, caller) => {
        printAs(options.json, await usageOf(ledger, project, Date.now(), options.days, caller), usageLines);
      }),
    );
}

function withCaller(
  named: string | undefined,
  options: CommonOptions,
  work: (ledger: Ledger, project: Project, caller: string | undefined) => Promise<void>,
  ifMissing?: IfMissing,
): Promise<void> {
  const machine = thisMachine();
  const project = loadProject(configOf(options), machine);
  return withLedger(
    machine,
    project.file,
    async (ledger) => {
      const { credentials } = identitiesOf(ledger, machine, project.file);
      await work(
        ledger,
        project,
        named === undefined ? undefined : await callerNamed(named, project, credentials),
      );
    },
    ifMissing,
  );
}

function settingOf(measure: Measure, text: string): Setting {
  const word = text.trim().toLowerCase();
  if (word === "none" || word === "default") return word;
  if (measure !== "money" && /^\d{1,15}$/.test(word)) return Number(word);
  const amount = measure === "money" ? money.safeParse(word).data : undefined;
  if (amount !== undefined) return amount;
  throw new InvalidArgumentError(
    `Give ${measure === "money" ? "an amount such as 5.00" : "a whole number"}, none or default.`,
  );
}

function capOf(setting: Setting): number | null | undefined {
  if (setting === "default") return undefined;
  return setting === "none" ? null : setting;
}

function dayCount(text: string): number {
  const days = positiveInteger(text);
  if (days > MOST_DAYS) throw new InvalidArgumentError(`Give at most ${MOST_DAYS}.`);
  return days;
}

function capLines({ currency, callers }: { currency: string; callers: readonly CallerCaps[] }): string[] {
  const rows = callers.flatMap(({ caller, caps }) =>
    caps.map(({ name, measure, used, cap, stated, resets_at }) => {
      const limit = [measureText(measure, cap), measure === "money" && currency, !stated && "(default)"];
      return [caller, name, measureText(measure, used), limit.filter(Boolean).join(" "), timeOf(resets_at)];
    }),
  );
  return rows.length === 0 ? ["No cap holds."] : table(["CALLER", "CAP", "USED", "OF", "RESETS"], rows);
}

function usageLines({ currency, days, estimated, spending }: UsageReport): string[] {
  if (spending.length === 0) return [`Nothing has been spent on models since ${days[0]}.`];
  const sums = new Map<string, { names: string[]; sum: Amount; estimate: Amount }>();
  const add = (names: string[], spend: UsageReport["spending"][number]) => {
    const { sum, estimate } = sums.get(names.join()) ?? { sum: NOTHING, estimate: NOTHING };
    sums.set(names.join(), {
      names,
      sum: plus(sum, spend),
      estimate: plus(estimate, { requests: 0, ...spend.estimated }),
    });
  };
  for (const spend of spending) add([spend.agent, spend.caller, spend.route], spend);
  for (const spend of spending) add(["total", "", ""], spend);
  const lines = [...sums.values()];
  const sorted = [...lines.slice(0, -1).sort((a, b) => b.sum.money - a.sum.money), ...lines.slice(-1)];
  const marks = estimated.tokens > 0;
  const rows = sorted.map(({ names, sum, estimate }) => [
    ...names,
    sum.requests,
    sum.tokens,
    moneyText(sum.money),
    ...(marks ? [`${estimate.tokens} tokens, ${moneyText(estimate.money)}`] : []),
  ]);
  return [
    `Since ${days[0]} (UTC):`,
    ...table(
      ["AGENT", "CALLER", "ROUTE", "REQUESTS", "TOKENS", currency, ...(marks ? ["OF WHICH ESTIMATED"] : [])],
      rows,
    ),
    ...(marks
      ? ["An estimate is the most that a request can have cost: it is under way, or its usage never came."]
      : []),
  ];
}
