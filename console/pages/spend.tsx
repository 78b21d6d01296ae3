import { Fragment, useState } from "react";
import { counted } from "../../src/analysis/wording.js";
import { moneyText } from "../../src/core/gate/budget.js";
import type { Amount, Measure } from "../../src/core/gate/spending.js";
import { NOTHING, plus } from "../../src/core/spending/caps.js";
import type { SpendView } from "../../src/doors/http/console/spend.js";
import { useResource } from "../live.js";
import { Chart, Swatch } from "../parts/chart.js";
import { Empty, Heading, Loaded, Meter } from "../parts/page.js";
import { Text } from "../parts/text.js";

const SHOWN = ["money", "tokens"] as const;
const CENT = 10_000;

/** What models have cost, by agent and by route, and how near each agent is to its caps. */
export function Spend() {
  const spend = useResource<SpendView>("/spend");
  return (
    <>
      <Heading title="Spend">
        What models cost in the last 30 days, in UTC days. A request that is under way, or whose usage never
        came, is estimated at the most that it can cost.
      </Heading>
      <Loaded from={spend}>
        {(view) =>
          view.spending.length > 0 ? (
            <Report view={view} />
          ) : (
            <Empty title="Nothing spent">
              Requests to the models under <code>routes</code> in mastbound.yaml will show here.
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}

function Report({ view }: { view: SpendView }) {
  const [measure, setMeasure] = useState<(typeof SHOWN)[number]>(view.total.money > 0 ? "money" : "tokens");
  const spenders = view.agents.filter(({ caps }) => caps.some(({ used, stated }) => used > 0 || stated));
  return (
    <>
      <div className="total">
        <p>
          <strong>{amountText(measure, view.total[measure], view.currency)}</strong>
          <span className="quiet"> in {counted(view.total.requests, "request")}</span>
          {view.estimated[measure] > 0 && (
            <span className="quiet">
              , of which {amountText(measure, view.estimated[measure], view.currency)} is an estimate
            </span>
          )}
        </p>
        <select
          aria-label="Measure"
          value={measure}
          onChange={({ target }) => setMeasure(target.value === "money" ? "money" : "tokens")}
        >
          {SHOWN.map((shown) => (
            <option key={shown}>{shown}</option>
          ))}
        </select>
      </div>
      <Breakdown view={view} by="agent" measure={measure} />
      <Breakdown view={view} by="route" measure={measure} />
      <h2>Caps</h2>
      <p className="quiet">
        Set them with <code>mastbound gateway budget</code>.
      </p>
      {spenders.map(({ caller, caps }) => (
        <Fragment key={caller}>
          <h3>
            <Text>{caller}</Text>
          </h3>
          <div className="meters caps">
            {caps.map(({ name, measure, used, cap }) => (
              <Meter
                key={name}
                label={name.replaceAll("_", " ")}
                spent={used}
                of={cap}
                text={measure === "money" ? centsText : undefined}
              />
            ))}
          </div>
        </Fragment>
      ))}
    </>
  );
}

function Breakdown({ view, by, measure }: { view: SpendView; by: "agent" | "route"; measure: Measure }) {
  const series = seriesOf(view, by).sort((a, b) => b.total[measure] - a.total[measure]);
  const text = (amount: number) => amountText(measure, amount, view.currency);
  return (
    <>
      <h2>By {by}</h2>
      <div className="card spend">
        <Chart
          label={`Daily ${measure} by ${by}`}
          days={view.days}
          series={series.map(({ name, daily }) => ({
            name,
            values: view.days.map((day) => daily.get(day)?.[measure] ?? 0),
          }))}
          text={text}
        />
        <ul>
          {series.map(({ name, total }, rank) => (
            <li key={name}>
              <Swatch rank={rank} />
              <span className="title">
                <Text>{name}</Text>
              </span>
              <span className="aside">{counted(total.requests, "request")}</span>
              <span>{text(total[measure])}</span>
            </li>
          ))}
        </ul>
      </div>
    </>
  );
}

function seriesOf({ spending }: SpendView, by: "agent" | "route") {
  const series = new Map<string, { name: string; total: Amount; daily: Map<string, Amount> }>();
  for (const spend of spending) {
    const name = spend[by];
    const { total, daily } = series.get(name) ?? { total: NOTHING, daily: new Map<string, Amount>() };
    daily.set(spend.day, plus(daily.get(spend.day) ?? NOTHING, spend));
    series.set(name, { name, total: plus(total, spend), daily });
  }
  return [...series.values()];
}

function amountText(measure: Measure, amount: number, currency: string): string {
  return measure === "money" ? `${centsText(amount)} ${currency}` : `${amount.toLocaleString()} ${measure}`;
}

/** Formats money to the cent, or exactly if it is less than a cent. */
function centsText(millionths: number): string {
  return moneyText(millionths < CENT ? millionths : Math.round(millionths / CENT) * CENT);
}
