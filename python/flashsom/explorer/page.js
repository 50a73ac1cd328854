// What the controls, the pointer and the keyboard do.

const ZOOM_STEP = 2;
const DRAG_PIXELS = 4;

function showView() {
  $("sheet").classList.toggle("zoomed", view.zoom > 1);
  $("zoom-in").ariaDisabled = view.zoom >= view.mostZoom;
  $("zoom-out").ariaDisabled = $("zoom-fit").ariaDisabled = view.zoom <= 1;
  drawMap();
}

function zoomBy(factor, pixels) {
  const chosen = state.chosen === null ? null : toPixels(center(state.chosen));
  const point = toMap(pixels ?? (chosen && inSight(chosen) ? chosen : middle()));
  place(point, pixels ?? middle(), view.zoom * factor);
  // The sheet may have grown, which moves its middle.
  if (!pixels) place(point, middle());
  showView();
}

function showPicks() {
  const { classes = [] } = currentLayer();
  $("key")
    .querySelectorAll("button")
    .forEach((button, i) => {
      button.ariaPressed = classes[i] === state.label || classes[i].code === state.cluster;
    });
  const any = state.label || state.cluster !== null;
  $("picked").replaceChildren(
    ...(state.label ? drawnLayer().key() : []),
    any ? action("Show all", clearPicks) : "",
  );
  markTable();
  showPanel();
  showView();
}

function pickCluster(code) {
  state.cluster = code === state.cluster || code < 0 ? null : code;
  const units = clusterUnits[state.cluster] ?? [];
  if (units.length && !inSight(toPixels(center(state.chosen ?? units[0])))) {
    place(center(state.chosen ?? units[0]), middle());
  }
  showPicks();
}

// From the table or the legend, a cluster takes the panel from the chosen unit.
function pickClusterAlone(code) {
  state.chosen = null;
  $("nearest").replaceChildren();
  pickCluster(code);
  $("sheet").scrollIntoView({ block: "nearest" });
}

function pickLabel(label) {
  state.label = label === state.label ? null : label;
  showPicks();
}

function clearPicks() {
  if ($("picked").contains(document.activeElement)) $("sheet").focus({ preventScroll: true });
  state.cluster = state.label = null;
  showPicks();
}

function showLayer(layer) {
  $("layer").selectedIndex = layers.indexOf(layer);
  state.label = null;
  const pick = (entry) =>
    layer === clusterLayer ? pickClusterAlone(entry.code) : pickLabel(entry);
  const button = (entry) =>
    element("button", { onclick: () => pick(entry) }, swatch(entry.color), entry.name);
  $("key").replaceChildren(
    ...(layer.classes ? oneTabStop(layer.classes.map(button)) : layer.key()),
  );
  showPicks();
}

function point(unit) {
  if (unit === state.pointed) return;
  state.pointed = unit;
  showPanel();
  drawMarks();
}

function choose(unit) {
  if (unit === null) return;
  state.chosen = unit;
  showPanel();
  showNearest(unit);
  drawMarks();
}

function step(down, across) {
  const from = state.chosen;
  const row = (Math.floor(from / cols) + down + rows) % rows;
  const next = row * cols + (((from % cols) + across + cols) % cols);
  const first = clusterUnits[state.cluster]?.[0] ?? (view.zoom > 1 ? unitAt(middle()) : null) ?? 0;
  state.pointed = null;
  choose(from === null ? first : next);
  if (view.zoom === 1) return;
  reveal(state.chosen);
  showView();
}

const KEYS = {
  ArrowUp: () => step(-1, 0),
  ArrowDown: () => step(1, 0),
  ArrowLeft: () => step(0, -1),
  ArrowRight: () => step(0, 1),
  Enter: () => state.chosen === null || pickCluster(clusters.codes[state.chosen]),
  "+": () => zoomBy(ZOOM_STEP),
  "=": () => zoomBy(ZOOM_STEP),
  "-": () => zoomBy(1 / ZOOM_STEP),
  0: () => zoomBy(0),
};

// The pointer that is down: where it began, and the point of the map that it holds.
let press = null;

function movePointer(event) {
  const pixels = pixelsOf(event);
  if (!press || !event.buttons || view.zoom === 1) return point(unitAt(pixels));
  press.dragged ||= Math.hypot(...pair((i) => pixels[i] - press.pixels[i])) > DRAG_PIXELS;
  if (!press.dragged) return;
  place(press.point, pixels);
  showView();
}

const options = (group) => group.map(({ name }) => new Option(name));
$("layer").append(
  element("optgroup", { label: "Map" }, ...options(mapLayers)),
  element("optgroup", { label: "Features" }, ...options(featureLayers)),
);
$("layer").onchange = () => showLayer(currentLayer());
$("borders").onchange = $("named").onchange = drawMap;
$("zoom-in").onclick = KEYS["+"];
$("zoom-out").onclick = KEYS["-"];
$("zoom-fit").onclick = KEYS[0];

$("sheet").onpointerdown = (event) => {
  if (event.button) return;
  press = { pixels: pixelsOf(event), point: toMap(pixelsOf(event)), dragged: false };
  if (view.zoom > 1) $("sheet").setPointerCapture(event.pointerId);
};
$("sheet").onpointermove = movePointer;
// A click's coordinates are whole pixels, which on a dense screen may lie in the next cell.
$("sheet").onpointerup = (event) => {
  if (press && !press.dragged) choose(unitAt(pixelsOf(event)));
  press = null;
};
$("sheet").onpointerleave = () => point(null);
$("sheet").ondblclick = (event) => zoomBy(ZOOM_STEP, pixelsOf(event));
// The wheel alone scrolls the page. A touchpad's pinch arrives as the wheel with Ctrl.
$("sheet").onwheel = (event) => {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  zoomBy(ZOOM_STEP ** clamp(-event.deltaY / 100, -0.5, 0.5), pixelsOf(event));
};
$("sheet").onkeydown = (event) => {
  if (!(event.key in KEYS) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  KEYS[event.key]();
};
addEventListener("keydown", (event) => event.key === "Escape" && clearPicks());
addEventListener("resize", () => zoomBy(1, [MARGIN, MARGIN]));

showTable(pickClusterAlone, showLayer);
place(origin, [MARGIN, MARGIN]);
showLayer(layers[0]);
