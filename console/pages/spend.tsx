import { type ComponentProps, Fragment, useState } from "react";
import { counted } from "../../src/analysis/wording.js";
import type { SpendView } from "../../src/doors/http/console/spend.js";
import { useResource } from "../live.js";
import { Chart, Swatch } from "../parts/chart.js";
import { amountText } from "../parts/cost.js";
import { Empty, Heading, Loaded, Meter } from "../parts/page.js";
import { Name, Text, timeText } from "../parts/text.js";

const SHOWN = ["money", "tokens"] as const;

/** The share of a cap from which the page says what to do. Requests are refused before a cap is quite reached. */
const NEARLY = 0.9;

/** What models have cost, by agent and by route, and how near each agent is to its caps. */
export function Spend() {
  const spend = useResource<SpendView>("/spend");
  return (
    <>
      <Heading title="Spend">
        What models cost in the last 30 days, in UTC days. A request that is under way, or whose usage never
        came, is counted apart, at the most that it can cost.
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
  const [measure, setMeasure] = useState<Shown>(view.total.money > 0 ? "money" : "tokens");
  const estimated = view.estimated[measure];
  const [withEstimates, setWithEstimates] = useState(false);
  const spenders = view.agents.filter(({ caps }) => caps.some(({ used, stated }) => used > 0 || stated));
  return (
    <>
      <div className="total">
        <p>
          <strong>{amountText(measure, view.total[measure] - estimated, view.currency)}</strong>
          <span className="quiet"> in {counted(view.total.requests, "request")}</span>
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
      {estimated > 0 && (
        <div className="note warn">
          <p>
            Up to {amountText(measure, estimated, view.currency)} more is an estimate, which no provider has
            confirmed.
          </p>
          <label className="option">
            <input
              type="checkbox"
              checked={withEstimates}
              onChange={({ target }) => setWithEstimates(target.checked)}
            />
            Add it to the charts
          </label>
        </div>
      )}
      <Breakdown view={view} by="agent" measure={measure} withEstimates={withEstimates} />
      <Breakdown view={view} by="route" measure={measure} withEstimates={withEstimates} />
      <h2>Caps</h2>
      <p className="quiet">
        Estimates count against them. Set them with <code>mastbound gateway budget</code>.
      </p>
      {spenders.map(({ caller, caps }) => (
        <Fragment key={caller}>
          <h3>
            <Text>{caller}</Text>
          </h3>
          <div className="meters caps">
            {caps.map((cap) => (
              <Cap key={cap.name} of={cap} caller={caller} currency={view.currency} />
            ))}
          </div>
        </Fragment>
      ))}
    </>
  );
}

type Shown = (typeof SHOWN)[number];

function Cap(props: { of: SpendView["agents"][number]["caps"][number]; caller: string; currency: string }) {
  const { name, measure, used, cap, resets_at } = props.of;
  const text =
    measure === "money" ? (amount: number) => amountText(measure, amount, props.currency) : undefined;
  return (
    <div className="cap">
      <Meter label={name.replaceAll("_", " ")} spent={used} of={cap} text={text} />
      <p className="aside">Resets {timeText(resets_at)}</p>
      {used >= cap * NEARLY && (
        <p className="note warn">
          <span>
            {used >= cap ? "Used up" : "Nearly used up"}. Wait until then, or raise it:{" "}
            <Name>{`mastbound gateway budget ${props.caller} --${name.replaceAll("_", "-")} AMOUNT`}</Name>
          </span>
        </p>
      )}
    </div>
  );
}

function Breakdown(props: {
  view: SpendView;
  by: "agent" | "route";
  measure: Shown;
  withEstimates: boolean;
}) {
  const { view, by, measure, withEstimates } = props;
  const series = seriesOf(props).sort((a, b) => b.cost + b.estimated - a.cost - a.estimated);
  const text = (amount: number) => amountText(measure, amount, view.currency);
  return (
    <>
      <h2>By {by}</h2>
      <div className="card spend">
        <Chart
          label={`Daily ${measure} by ${by}${withEstimates ? ", with estimates" : ""}`}
          days={view.days}
          series={series.map(({ name, daily }) => ({
            name,
            values: view.days.map((day) => daily.get(day) ?? 0),
          }))}
          text={text}
        />
        <ul>
          {series.map(({ name, requests, cost, estimated }, rank) => (
            <li key={name}>
              <Swatch rank={rank} />
              <span className="title">
                <Text>{name}</Text>
              </span>
              <span className="aside">{counted(requests, "request")}</span>
              <span>
                {text(cost)} {estimated > 0 && <span className="aside">+ up to {text(estimated)}</span>}
              </span>
            </li>
          ))}
        </ul>
      </div>
    </>
  );
}

function seriesOf({ view, by, measure, withEstimates }: ComponentProps<typeof Breakdown>) {
  return [...new Set(view.spending.map((spend) => spend[by]))].map((name) => {
    const series = { name, requests: 0, cost: 0, estimated: 0, daily: new Map<string, number>() };
    for (const spend of view.spending.filter((one) => one[by] === name)) {
      const cost = spend[measure] - spend.estimated[measure];
      series.requests += spend.requests;
      series.cost += cost;
      series.estimated += spend.estimated[measure];
      series.daily.set(
        spend.day,
        (series.daily.get(spend.day) ?? 0) + (withEstimates ? spend[measure] : cost),
      );
    }
    return series;
  });
}
