
// The four charts. Each has its own scale, from zero to its peak.

const CHARTS = [
  { key: "rows", title: "Rows read per second", format: short, note: (totals) => counted(totals.rows, "row") },
  { key: "latency", title: "Commit latency", format: duration, note: (totals) => counted(totals.batches, "commit") },
  { key: "pending", title: "Pending batches", format: whole, note: () => "cut, not committed" },
  {
    key: "errors",
    title: "Errors per second",
    format: short,
    note: ({ errors, retries }) => counted(errors, "error") + (retries ? `, ${whole(retries)} retried` : ""),
  },
];
const SHORTEST_SPAN = 10;

function chart({ key, title, format, note }, { points, now, totals }) {
  const seconds = Math.max(SHORTEST_SPAN, points[0]?.age ?? 0);
  const peak = Math.max(0, ...points.map((point) => point[key]));
  // A second without a commit has no latency. Coordinates go from 0 to 100.
  const line = points
    .filter((point) => point[key] !== null)
    .map((point) => [100 - (100 * point.age) / seconds, 100 - (100 * point[key]) / (peak || 1)]);
  const plot = svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": true });
  if (line.length) {
    plot.append(
      svg("path", { class: "area", d: `M${line[0][0]},100L${line.join(" ")}V100Z` }),
      // The step of no length draws a lone point.
      svg("path", { class: "line", d: `M${line.join(" ")}h0` }),
    );
  }
  return html(
    "div",
    { class: `card chart ${key}${peak ? "" : " flat"}` },
    html("h2", {}, title),
    html("p", {}, span("value", now[key] === null ? "–" : format(now[key])), span("note", note(totals))),
    plot,
    html("p", { class: "axis" }, span("", `last ${wholeSeconds(seconds)}`), peak && span("", `peak ${format(peak)}`)),
  );
}
