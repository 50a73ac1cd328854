// Users' text reaches the page only as text nodes, never as markup.

const $ = (id) => document.getElementById(id);
const content = JSON.parse($("content").textContent);
const { geometry, colors, features, clusters, labels, hits, nearest } = content;
const [rows, cols] = geometry.shape;
const MARGIN = 3;
const PIE_RADIUS = 0.36;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const shown = (value) => (value === null ? "–" : String(value));
const counted = (count) => `${count.toLocaleString("en")} ${count === 1 ? "row" : "rows"}`;
const swatch = (color) => element("span", { className: "swatch", style: `background: ${color}` });
const note = (text) => element("p", { className: "note" }, text);

function range(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (value !== null) [low, high] = [Math.min(low, value), Math.max(high, value)];
  }
  return { low, high, share: (value) => (high > low ? (value - low) / (high - low) : 0.5) };
}

// Layers. `slices(unit)` gives the colours of a cell, each with its share; none leaves it grey.

function shadedLayer(name, values, ramp, meaning) {
  const { low, high, share } = range(values);
  const color = (value) => ramp[Math.round(share(value) * (ramp.length - 1))];
  const bar = { className: "ramp", style: `background: linear-gradient(to right, ${ramp})` };
  return {
    name,
    values,
    share,
    slices: (unit) => (values[unit] === null ? [] : [[color(values[unit]), 1]]),
    key: () => [
      low <= high ? element("span", {}, shown(low), element("span", bar), shown(high)) : "",
      note(`${name}: ${meaning}`),
    ],
  };
}

const keyEntry = (color, text) => element("span", {}, swatch(color), text);

function categoryLayer(name, categories, slices) {
  const key = () => categories.names.map((text, code) => keyEntry(categories.colors[code], text));
  return { name, slices, key };
}

// `labels.counts[unit]` is code, count, code, count, ..., the commonest first.
function labelCounts(unit) {
  const flat = labels.counts[unit];
  const found = Array.from({ length: flat.length / 2 }, (_, i) => ({
    name: labels.names[flat[2 * i]],
    color: labels.colors[flat[2 * i]],
    count: flat[2 * i + 1],
  }));
  const count = unlabelled(unit);
  return count ? [...found, { name: "no label", color: colors.unlabelled, count }] : found;
}

function unlabelled(unit) {
  if (labels.means) return hits[unit] - labels.measured[unit];
  return labels.counts[unit].reduce((left, count, i) => left - (i % 2) * count, hits[unit]);
}

function labelLayer() {
  const layer = labels.means
    ? shadedLayer(labels.title, labels.means, colors.values, "mean of rows")
    : categoryLayer(labels.title, labels, (unit) =>
        labelCounts(unit).map(({ color, count }) => [color, count / hits[unit]]),
      );
  if (!hits.some((_, unit) => unlabelled(unit))) return layer;
  return {
    ...layer,
    slices: (unit) =>
      hits[unit] && unlabelled(unit) === hits[unit] ? [[colors.unlabelled, 1]] : layer.slices(unit),
    key: () => [...layer.key(), keyEntry(colors.unlabelled, "no label")],
  };
}

const clusterLayer = categoryLayer("Clusters", clusters, (unit) =>
  clusters.codes[unit] < 0 ? [] : [[clusters.colors[clusters.codes[unit]], 1]],
);
const mapLayers = [
  ...(labels ? [labelLayer()] : []),
  shadedLayer("U-matrix", content.umatrix, colors.distances, "mean distance to neighbours"),
  shadedLayer("Hits", hits.map((count) => count || null), colors.values, "rows; grey has none"),
  clusterLayer,
];
const featureLayers = features.map(({ name, weights }) =>
  shadedLayer(name, weights, colors.values, content.transform ?? "in the data's units"),
);
const layers = [...mapLayers, ...featureLayers];
const state = { pointed: null, released: null, chosen: null, scale: 1 };
const currentLayer = () => layers[$("layer").selectedIndex];

// The map. Both canvases are drawn in map coordinates, where units are 1 apart.

const [[left, top], [right, bottom]] = geometry.bounds;

function center(unit) {
  const row = Math.floor(unit / cols);
  return [(unit % cols) + geometry.shift * (row % 2), row * geometry.rowHeight];
}

function unitAt(event) {
  const box = $("map").getBoundingClientRect();
  const x = left + (event.clientX - box.left - MARGIN) / state.scale;
  const y = top + (event.clientY - box.top - MARGIN) / state.scale;
  const above = Math.floor(y / geometry.rowHeight);
  const [{ row, col }] = [above, above + 1]
    .map((row) => {
      const across = x - geometry.shift * (row & 1);
      const col = Math.round(across);
      return { row, col, distance: Math.hypot(across - col, y - row * geometry.rowHeight) };
    })
    .sort((a, b) => a.distance - b.distance);
  return row >= 0 && row < rows && col >= 0 && col < cols ? row * cols + col : null;
}

function blankPen(canvas) {
  const size = [right - left, bottom - top].map((side) => side * state.scale + 2 * MARGIN);
  [canvas.width, canvas.height] = size.map((side) => Math.round(side * devicePixelRatio));
  [canvas.style.width, canvas.style.height] = size.map((side) => `${side}px`);
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.translate(MARGIN, MARGIN);
  pen.scale(state.scale, state.scale);
  pen.translate(-left, -top);
  pen.lineJoin = pen.lineCap = "round";
  return pen;
}

function traceCell(pen, unit) {
  const [x, y] = center(unit);
  pen.beginPath();
  for (const [dx, dy] of geometry.corners) pen.lineTo(x + dx, y + dy);
  pen.closePath();
}

function stroke(pen, color, pixels) {
  pen.strokeStyle = color;
  pen.lineWidth = pixels / state.scale;
  pen.stroke();
}

function strokeLegibly(pen, pixels) {
  stroke(pen, "white", 2 * pixels);
  stroke(pen, colors.ink, pixels);
}

function drawPie(pen, unit, slices) {
  const [x, y] = center(unit);
  let angle = -Math.PI / 2;
  for (const [color, share] of slices) {
    pen.beginPath();
    pen.moveTo(x, y);
    pen.arc(x, y, PIE_RADIUS, angle, (angle += 2 * Math.PI * share));
    pen.fillStyle = color;
    pen.fill();
  }
  pen.beginPath();
  pen.arc(x, y, PIE_RADIUS, 0, 2 * Math.PI);
  stroke(pen, "white", 1);
}

function drawMap() {
  const room = [$("picture").clientWidth, Math.max(320, 0.62 * innerHeight)];
  const fits = [right - left, bottom - top].map((side, i) => (room[i] - 2 * MARGIN) / side);
  state.scale = Math.min(...fits, 110);
  const roomy = state.scale > 12;
  const layer = currentLayer();
  const pen = blankPen($("map"));
  for (let unit = 0; unit < rows * cols; unit++) {
    const slices = layer.slices(unit);
    const color = slices[0]?.[0] ?? colors.empty;
    traceCell(pen, unit);
    pen.fillStyle = color;
    pen.fill();
    stroke(pen, roomy ? "white" : color, 1);
    if (state.scale > 20 && slices.length > 1) drawPie(pen, unit, slices);
  }
  if ($("borders").checked || layer === clusterLayer) {
    pen.beginPath();
    for (const [from, to] of clusters.borders) {
      pen.moveTo(...from);
      pen.lineTo(...to);
    }
    strokeLegibly(pen, roomy ? 2 : 1);
  }
  $("key").replaceChildren(...layer.key());
  drawMarks();
}

function drawMarks() {
  const pen = blankPen($("marks"));
  for (const [unit, pixels] of [[state.pointed, 1.5], [state.chosen, 3]]) {
    if (unit === null) continue;
    traceCell(pen, unit);
    strokeLegibly(pen, pixels);
  }
}

// The panels.

const unitName = (unit) => `Unit ${unit} (row ${Math.floor(unit / cols)}, column ${unit % cols})`;

function barRow(name, share, value, color = "") {
  const style = `width: ${100 * share}%; background: ${color}`;
  const bar = value === null ? "" : element("div", { className: "bar", style });
  return element(
    "tr",
    {},
    element("td", {}, name),
    element("td", {}, element("div", { className: "track" }, bar)),
    element("td", {}, shown(value)),
  );
}

function labelParts(unit) {
  if (!labels || !hits[unit]) return [];
  const heading = element("h3", {}, labels.title);
  if (labels.means) {
    const rest = unlabelled(unit) ? ` · ${counted(unlabelled(unit))} with no label` : "";
    return [heading, element("p", {}, `mean ${shown(labels.means[unit])}${rest}`)];
  }
  const lines = labelCounts(unit).map(({ name, color, count }) =>
    barRow(name, count / hits[unit], count, color),
  );
  return [heading, element("table", { id: "labels" }, ...lines)];
}

function showUnit(unit) {
  const facts = [
    counted(hits[unit]),
    `cluster ${shown(clusters.names[clusters.codes[unit]] ?? null)}`,
    `U-matrix ${shown(content.umatrix[unit])}`,
  ];
  const listed = featureLayers.filter((layer, i) => features[i].listed || layer === currentLayer());
  const lines = listed.map(({ name, values, share }) =>
    barRow(name, share(values[unit]), values[unit]),
  );
  $("unit").replaceChildren(
    element("h2", {}, unitName(unit)),
    element("p", { id: "facts" }, facts.join(" · ")),
    ...labelParts(unit),
    element("h3", {}, content.transform ? `Profile: ${content.transform}` : "Profile"),
    element("table", { id: "profile" }, ...lines),
    note("A bar spans the feature's range on the map."),
    listed.length < features.length ? note("The features that vary most are listed.") : "",
  );
}

function showNearest(unit) {
  const found = nearest.rows[unit];
  const kind = (i) => (found.some((row) => typeof row[i] === "number") ? "number" : "");
  const line = (tag, values) =>
    element("tr", {}, ...values.map((v, i) => element(tag, { className: kind(i) }, shown(v))));
  const lines = [line("th", nearest.columns), ...found.map((row) => line("td", row))];
  const heading = `${unitName(unit)}: nearest ${found.length} of ${counted(hits[unit])}`;
  $("nearest").replaceChildren(
    element("h2", {}, found.length ? heading : `${unitName(unit)} wins no row`),
    found.length && nearest.transform ? note(`The map's features are ${nearest.transform}.`) : "",
    found.length ? element("table", { style: `--columns: ${nearest.columns.length}` }, ...lines) : "",
  );
}

function point(unit) {
  if (unit === state.pointed) return;
  state.pointed = unit;
  if ((unit ?? state.chosen) !== null) showUnit(unit ?? state.chosen);
  drawMarks();
}

function choose(unit) {
  if (unit === null) return;
  state.chosen = unit;
  showUnit(unit);
  showNearest(unit);
  drawMarks();
}

function moveByKey(event) {
  const steps = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
  if (!(event.key in steps)) return;
  event.preventDefault();
  if (state.chosen === null) return choose(0);
  const [down, across] = steps[event.key];
  const row = (Math.floor(state.chosen / cols) + down + rows) % rows;
  choose(row * cols + (((state.chosen % cols) + across + cols) % cols));
}

const options = (group) => group.map(({ name }) => new Option(name));
$("layer").append(
  element("optgroup", { label: "Map" }, ...options(mapLayers)),
  element("optgroup", { label: "Features" }, ...options(featureLayers)),
);
$("borders").checked = clusters.asked;
$("controls").addEventListener("change", drawMap);
$("sheet").addEventListener("pointermove", (event) => point(unitAt(event)));
$("sheet").addEventListener("pointerleave", () => point(null));
// A click's coordinates are whole pixels, which on a dense screen may lie in the next cell.
$("sheet").addEventListener("pointerup", (event) => (state.released = unitAt(event)));
$("sheet").addEventListener("click", () => choose(state.released));
$("sheet").addEventListener("keydown", moveByKey);
addEventListener("resize", drawMap);
drawMap();
