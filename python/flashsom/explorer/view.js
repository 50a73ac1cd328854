// Which part of the map is in sight. In map coordinates, units are 1 apart. Pairs are x, y.

const [rows, cols] = geometry.shape;
const [origin, end] = geometry.bounds;
const MARGIN = 3;
const LARGEST_CELL = 110;
const pair = (make) => [make(0), make(1)];

// `corner` is the map point at the top left, `scale` is pixels per unit, and `size` is in pixels.
const view = { zoom: 1, mostZoom: 1, corner: origin, scale: 1, size: [0, 0] };

const toPixels = (point) => pair((i) => MARGIN + (point[i] - view.corner[i]) * view.scale);
const toMap = (pixels) => pair((i) => view.corner[i] + (pixels[i] - MARGIN) / view.scale);
const middle = () => pair((i) => view.size[i] / 2);
const inSight = (pixels) => pixels.every((at, i) => at >= 0 && at <= view.size[i]);

function center(unit) {
  const row = Math.floor(unit / cols);
  return [(unit % cols) + geometry.shift * (row % 2), row * geometry.rowHeight];
}

// Put a point of the map at these pixels, as nearly as the map's edges allow.
function place(point, pixels, zoom = view.zoom) {
  const room = [$("picture").clientWidth, Math.max(320, 0.55 * innerHeight)];
  const extent = pair((i) => end[i] - origin[i]);
  const whole = Math.min(...pair((i) => (room[i] - 2 * MARGIN) / extent[i]), LARGEST_CELL);
  view.mostZoom = LARGEST_CELL / whole;
  view.zoom = clamp(zoom, 1, view.mostZoom);
  view.scale = whole * view.zoom;
  view.size = pair((i) => Math.min(room[i], extent[i] * view.scale + 2 * MARGIN));
  view.corner = pair((i) => {
    // The sheet grows with the zoom, but the map need not fill what it gains. If it had to, it
    // would slide from under the pointer.
    const last =
      end[i] - Math.min(extent[i], Math.max(extent[i] * whole, LARGEST_CELL) / view.scale);
    return clamp(point[i] - (pixels[i] - MARGIN) / view.scale, origin[i], last);
  });
}

// Pan no further than it takes to show a unit's whole cell.
function reveal(unit) {
  const [pixels, clear] = [toPixels(center(unit)), view.scale];
  place(
    center(unit),
    pair((i) => clamp(pixels[i], clear, view.size[i] - clear)),
  );
}

function pixelsOf(event) {
  const box = $("map").getBoundingClientRect();
  return [event.clientX - box.left, event.clientY - box.top];
}

function unitAt(pixels) {
  const [x, y] = toMap(pixels);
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

function unitsInSight() {
  const [[left, top], [right, bottom]] = [toMap([0, 0]), toMap(view.size)];
  const span = (from, to, count) => [Math.max(0, Math.floor(from) - 1), Math.min(count, to + 1)];
  const [firstRow, endRow] = span(top / geometry.rowHeight, bottom / geometry.rowHeight, rows);
  const [firstCol, endCol] = span(left, right, cols);
  const units = [];
  for (let row = firstRow; row < endRow; row++) {
    for (let col = firstCol; col < endCol; col++) units.push(row * cols + col);
  }
  return units;
}
