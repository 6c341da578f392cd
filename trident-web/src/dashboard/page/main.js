
// Asks for the data once a second, and shows it.

const PERIOD = 1000;
const TIMEOUT = 5000;

// Outside the graph, a name is enough, and a kind needs its line.
const briefLabel = ({ kind, name, place }) =>
  label({ kind: name ? "" : kind + place.slice(place.lastIndexOf(":")), name, place });

const fact = (node, value) => html("div", {}, html("dt", {}, briefLabel(node.operation)), html("dd", {}, value));

const state = (node) => node.entries !== null && fact(node, counted(node.entries, "entry", "entries"));

const progress = ({ lag, eventTime, ...node }) => [
  lag && fact(node, `${"bytes" in lag ? bytes(lag.bytes) : counted(lag.records, "record")} behind`),
  eventTime !== null && fact(node, utc(eventTime)),
];

const error = ({ at, operation, message }) =>
  html(
    "li",
    {},
    html("p", {}, operation ? label(operation) : span("", "topology"), span("note", utc(at).slice(11))),
    html("p", { class: "message" }, message),
  );

function showStatus(status) {
  document.body.dataset.status = status;
  patch(byId("status"), [new Text(status)]);
}

let shownNodes = [];

function show(data) {
  const list = (id, items) => patch(byId(id), items.filter((item) => item));
  const hasStarted = data.status !== "not started";
  showStatus(data.status);
  document.title = `${data.title ?? "Topology"} · Trident`;
  list("title", [new Text(data.title ?? "Topology")]);
  list("summary", [hasStarted && new Text(`${data.status === "running" ? "for" : "after"} ${wholeSeconds(data.elapsed)}`)]);
  list("charts", CHARTS.map((it) => chart(it, data)));
  list("stages", data.stages.map((stage, index) => stageBox(stage, index, data)));
  list("states", data.nodes.map(state));
  list("progress", data.nodes.flatMap(progress));
  list("errors", data.errors.map(error));
  drawEdges((shownNodes = data.nodes));
}

async function refresh() {
  const data = await fetch("?data", { signal: AbortSignal.timeout(TIMEOUT) })
    .then((response) => (response.ok ? response.json() : null))
    .catch(() => null);
  setTimeout(refresh, PERIOD);
  if (data) show(data);
  else showStatus("no connection");
}

addEventListener("resize", () => drawEdges(shownNodes));
refresh();
