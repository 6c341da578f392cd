
// The graph: a row for each operation, and its edges in lanes at the left, as in a graph of commits. So labels
// never overlap, whatever the topology's size or the screen's.

const LANE_WIDTH = 16;
const BEND = 14;

// Each node's lane. A node holds its lane down to the last node that it feeds, which may then take it over.
function assignLanes(nodes) {
  const rows = [...nodes.keys()].sort((a, b) => nodes[a].stage - nodes[b].stage || a - b);
  const lastFed = [];
  rows.forEach((index, row) => nodes[index].inputs.forEach(({ from }) => (lastFed[from] = row)));
  const [lanes, heldUntil] = [[], []];
  rows.forEach((index, row) => {
    const handedOver = nodes[index].inputs.filter(({ from }) => lastFed[from] === row).map(({ from }) => lanes[from]);
    const free = [...heldUntil, -1].findIndex((until) => until < row);
    lanes[index] = handedOver.length ? Math.min(...handedOver) : free;
    heldUntil[lanes[index]] = lastFed[index] ?? row;
  });
  return lanes;
}

const input = ({ branch, routing, fields }) =>
  span("input", branch && span("tag branch", branch), routing && span("tag routing", routing), fields.join(", "));

function nodeRow(node, index, nodes) {
  const isLast = !nodes.some(({ inputs }) => inputs.some(({ from }) => from === index));
  const warning = (count, text) => count > 0 && span("tag warning", text);
  const figure = (classes, text, count) => html("span", { class: `figure ${classes}`, title: counted(count, "row") }, text);
  return html(
    "div",
    { class: "node", id: `node-${index}` },
    html(
      "div",
      { class: "about" },
      label(node.operation),
      ...node.inputs.map(input),
      warning(node.errors, counted(node.errors, "error")),
      warning(node.late, `${whole(node.late)} late`),
    ),
    figure("in", short(node.rateIn), node.rowsIn),
    figure("out", isLast ? "" : short(node.rateOut), node.rowsOut),
    figure("total", short(node.rowsIn), node.rowsIn),
  );
}

function stageBox({ name, tasks, busy }, index, { nodes, bottleneck }) {
  const percent = Math.round(busy * 100);
  const meter = svg("svg", { class: "meter", "aria-hidden": true });
  meter.append(svg("rect", { width: `${percent}%`, height: "100%" }));
  return html(
    "div",
    { class: index === bottleneck ? "stage bottleneck" : "stage" },
    html(
      "div",
      { class: "stage-head" },
      html("h3", {}, name),
      span("note", counted(tasks, "task")),
      index === bottleneck && span("tag mark", "bottleneck"),
      span("busy", meter, span("", `${percent}% busy`)),
    ),
    ...nodes.map((node, at) => node.stage === index && nodeRow(node, at, nodes)),
  );
}

function drawEdges(nodes) {
  const [graph, lanes] = [byId("graph"), assignLanes(nodes)];
  graph.style.setProperty("--lanes", `${(Math.max(0, ...lanes) + 1) * LANE_WIDTH}px`);
  const top = graph.getBoundingClientRect().top;
  const spots = nodes.map((_, index) => {
    const [box] = byId(`node-${index}`).querySelector(".kind").getClientRects();
    return { x: (lanes[index] + 1) * LANE_WIDTH, y: box.top - top + box.height / 2 };
  });
  const edge = (to, { from, branch, routing }) => {
    const [a, b] = [spots[from], spots[to]];
    const d = `M${a.x},${a.y}V${b.y - BEND}Q${a.x},${b.y} ${b.x},${b.y}`;
    return svg("path", { d, class: `${routing && "routed"} ${branch && "aside"}` });
  };
  const dot = ({ x, y }, index) => svg("circle", { cx: x, cy: y, r: 4, class: nodes[index].rateIn ? "active" : "" });
  patch(byId("edges"), [...nodes.flatMap((node, to) => node.inputs.map((it) => edge(to, it))), ...spots.map(dot)]);
}
