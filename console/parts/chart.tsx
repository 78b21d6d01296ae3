const COLOURS = 5;
const HEIGHT = 100;

interface Series {
  readonly name: string;
  /** One for each day. */
  readonly values: readonly number[];
}

/** A stacked bar for each day. The series after the first few share one grey. */
export function Chart(props: {
  label: string;
  days: readonly string[];
  series: readonly Series[];
  text: (value: number) => string;
}) {
  const { label, days, series, text } = props;
  const bars = days.map((day, at) => {
    let top = 0;
    const parts = series.flatMap(({ name, values }, rank) => {
      const value = values[at] ?? 0;
      top += value;
      return value > 0 ? { name, rank, value, top } : [];
    });
    return { day, at, parts, top };
  });
  const most = Math.max(...bars.map(({ top }) => top));
  return (
    <figure className="chart">
      <p className="aside">{text(most)} on the busiest day</p>
      <svg role="img" aria-label={label} viewBox={`0 0 ${days.length} ${HEIGHT}`} preserveAspectRatio="none">
        {bars.flatMap(({ day, at, parts }) =>
          parts.map(({ name, rank, value, top }) => (
            <rect
              key={`${day} ${name}`}
              className={colourOf(rank)}
              x={at + 0.12}
              width={0.76}
              y={HEIGHT * (1 - top / most)}
              height={(HEIGHT * value) / most}
            >
              <title>{`${dayText(day)}, ${name}: ${text(value)}`}</title>
            </rect>
          )),
        )}
      </svg>
      <p className="aside days">
        <span>{dayText(days[0] ?? "")}</span>
        <span>{dayText(days.at(-1) ?? "")}</span>
      </p>
    </figure>
  );
}

/** The colour of the series at this place in a chart, for its legend. */
export function Swatch({ rank }: { rank: number }) {
  return <span className={`swatch ${colourOf(rank)}`} />;
}

function colourOf(rank: number): string {
  return rank < COLOURS ? `series-${rank + 1}` : "series-rest";
}

function dayText(day: string): string {
  return new Date(day).toLocaleDateString(undefined, { day: "numeric", month: "short", timeZone: "UTC" });
}
