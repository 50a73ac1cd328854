// Drawing the map: cells, pies and borders, then outlined units, then the clusters' names.

const PIE_RADIUS = 0.34;
const NAME_HEIGHT = 16;
const NAME_LENGTHS = [48, 32, 24, 18, 14, 10];
const NAME_FONT = `600 11px/${NAME_HEIGHT}px system-ui, sans-serif`;
const MOST_PLACES = 400;

// A pen that draws in map coordinates.
function blankPen(canvas) {
  [canvas.width, canvas.height] = view.size.map((side) => Math.round(side * devicePixelRatio));
  [canvas.style.width, canvas.style.height] = view.size.map((side) => `${side}px`);
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.translate(...toPixels([0, 0]));
  pen.scale(view.scale, view.scale);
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
  pen.lineWidth = pixels / view.scale;
  pen.stroke();
}

function strokeLegibly(pen, pixels) {
  stroke(pen, "white", pixels + Math.min(2, pixels));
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

function drawCells(pen, units, layer) {
  for (const unit of units) {
    const slices = layer.slices(unit);
    const color = slices[0]?.[0] ?? colors.empty;
    traceCell(pen, unit);
    pen.fillStyle = color;
    pen.fill();
    stroke(pen, view.scale > 12 ? "white" : color, 1);
    if (view.scale > 20 && slices.length > 1) drawPie(pen, unit, slices);
  }
}

function drawBorders(pen, borders) {
  pen.beginPath();
  for (const [from, to] of borders) {
    pen.moveTo(...from);
    pen.lineTo(...to);
  }
  strokeLegibly(pen, clamp(view.scale / 9, 1.5, 3.5));
}

// The sides that belong to only one of these cells.
function outline(units) {
  const sides = new Map();
  for (const [x, y] of units.map(center)) {
    const corners = geometry.corners.map(([dx, dy]) => [x + dx, y + dy]);
    corners.forEach((from, i) => {
      const to = corners.at(i - 1);
      const key = String(pair((axis) => Math.round(100 * (from[axis] + to[axis]))));
      if (!sides.delete(key)) sides.set(key, [from, to]);
    });
  }
  return sides.values();
}

function drawMap() {
  const [pen, layer, units] = [blankPen($("map")), drawnLayer(), unitsInSight()];
  drawCells(pen, units, layer);
  if ($("borders").checked || layer === clusterLayer) drawBorders(pen, clusters.borders);
  if (state.cluster !== null) {
    pen.fillStyle = "#ffffffc8";
    pen.fillRect(...toMap([0, 0]), ...view.size.map((side) => side / view.scale + 1));
    drawCells(
      pen,
      units.filter((unit) => clusters.codes[unit] === state.cluster),
      layer,
    );
    drawBorders(pen, outline(clusterUnits[state.cluster]));
  }
  drawMarks();
  writeNames();
}

function drawMarks() {
  const pen = blankPen($("marks"));
  for (const [unit, pixels] of [
    [state.pointed, 1.5],
    [state.chosen, 3],
  ]) {
    if (unit === null) continue;
    traceCell(pen, unit);
    stroke(pen, colors.ink, pixels + 3);
    stroke(pen, "white", pixels);
  }
}

// Without its middle if it is too long, since names often differ at the end.
function shorten(name, length) {
  const [letters, half] = [[...name], length / 2];
  if (letters.length <= length) return name;
  return [...letters.slice(0, half), "…", ...letters.slice(1 - half)].join("");
}

// The centres of a cluster's units in sight, the inmost first.
const placesOf = (code) => clusterUnits[code].map((unit) => toPixels(center(unit))).filter(inSight);

// The picked cluster's name stands above it, or else below, and so hides none of it.
function placeBeside(places) {
  const clear = 0.6 * view.scale + NAME_HEIGHT / 2 + 3;
  const [top, bottom] = [1, -1].map((sign) =>
    places.reduce((a, b) => (sign * (a[1] - b[1]) > 0 ? b : a)),
  );
  if (top[1] - clear > NAME_HEIGHT / 2) return [top[0], top[1] - clear];
  return bottom[1] + clear < view.size[1] - NAME_HEIGHT / 2
    ? [bottom[0], bottom[1] + clear]
    : places[0];
}

// Each name goes to the first place where it covers no other, shortened if need be.
// Small clusters choose first, as they have the fewest places.
function writeNames() {
  const ruler = document.createElement("canvas").getContext("2d");
  ruler.font = NAME_FONT;
  const boxes = [];
  const apart = (a, b) => [0, 1].some((i) => a.at[i] > b.at[i] + b.size[i] + 2);
  const free = (box) => boxes.every((other) => apart(box, other) || apart(other, box));
  const alone = state.cluster !== null;
  const codes = alone ? [state.cluster] : [...clusters.listed];
  codes.sort((a, b) => clusterUnits[a].length - clusterUnits[b].length);
  for (const code of $("named").checked ? codes : []) {
    const inside = placesOf(code);
    const places = alone && inside.length ? [placeBeside(inside)] : inside.slice(0, MOST_PLACES);
    // A name may reach past its cluster, but not so far that it seems to be another's.
    const widest = alone ? view.size[0] : 70 + 0.8 * view.scale * inside.length ** 0.5;
    for (const length of NAME_LENGTHS) {
      const text = shorten(clusters.names[code], length);
      const size = [ruler.measureText(text).width + 8, NAME_HEIGHT];
      if (size[0] > widest && length !== NAME_LENGTHS.at(-1)) continue;
      const around = (place) =>
        pair((i) => clamp(place[i] - size[i] / 2, 0, view.size[i] - size[i]));
      const at = places.map(around).find((at) => free({ at, size }));
      if (!at) continue;
      boxes.push({ text, at, size });
      break;
    }
  }
  const style = ({ at, size }) => `left: ${at[0]}px; top: ${at[1]}px; width: ${size[0]}px`;
  $("names").style.font = NAME_FONT;
  $("names").replaceChildren(
    ...boxes.map((box) => element("span", { style: style(box) }, box.text)),
  );
}
