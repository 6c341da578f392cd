// Elements and figures. Names and errors are users' text, so strings only ever become text nodes.

const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter((child) => child));
  return node;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes) => fill(document.createElementNS(byId("edges").namespaceURI, tag), attributes, []);
const span = (classes, ...children) => html("span", { class: classes }, ...children);

// Makes `parent`'s children like `wanted`, and leaves alone what is so already: a selection or a tooltip then
// outlasts the next update.
function patch(parent, wanted) {
  wanted.forEach((node, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(node);
    else if (old.cloneNode().isEqualNode(node.cloneNode())) patch(old, [...node.childNodes]);
    else old.replaceWith(node);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

const whole = new Intl.NumberFormat("en").format;
const short = new Intl.NumberFormat("en", {
  notation: "compact",
  maximumSignificantDigits: 3,
  maximumFractionDigits: 1,
  roundingPriority: "lessPrecision",
}).format;
const counted = (count, one, many = `${one}s`) => `${whole(count)} ${count === 1 ? one : many}`;

// `value` in the last of the units that it reaches. Each is a size and a name.
function scaled(value, units) {
  const [size, unit] = units.findLast(([size]) => value >= size) ?? units[0];
  return `${Number((value / size).toPrecision(3))} ${unit}`;
}

const bytes = (count) => scaled(count, [[1, "B"], [1e3, "kB"], [1e6, "MB"], [1e9, "GB"], [1e12, "TB"]]);
const duration = (seconds) =>
  scaled(seconds, [[1e-6, "µs"], [1e-3, "ms"], [1, "s"], [60, "min"], [3600, "h"], [86400, "days"]]);
const wholeSeconds = (seconds) => (seconds < 60 ? `${Math.round(seconds)} s` : duration(seconds));
const utc = (milliseconds) => `${new Date(milliseconds).toISOString().slice(0, 19).replace("T", " ")} UTC`;

function label({ kind, name, place }) {
  const breakable = kind.split(/(?<=_)/).flatMap((part) => [part, html("wbr", {})]);
  return html("span", { title: place }, span("kind", ...breakable), " ", name && span("name", name));
}
