// The table of clusters: size, labels and medians.

const MOST_IN_MIX = 20;
const lineMixes = clusters.listed.map((code) => labelLayer?.mix?.(clusterUnits[code]));

// On paper the table has no heading, and each cell says its column's name.
function cell(name, className, text, style = "") {
  const made = element("td", { className, style }, text);
  made.dataset.name = name;
  return made;
}

// A column needs no digits far below its range, unless it is shaded on a transformed scale.
const medianFormats = listedLayers.map(({ steps }, i) => {
  const { low, high } = range(clusters.medians[i]);
  const decimals = Math.max(2, 2 - Math.floor(Math.log10(high - low)));
  return (value) => shown(steps || !(decimals < 20) ? value : Number(value.toFixed(decimals)));
});

function medianCell(layer, i, line) {
  const value = clusters.medians[i][line];
  if (value === null || !medianShares[i]) return cell(layer.name, "median", shown(value));
  const share = medianShares[i](value);
  const ink = share < 0.48 ? "white" : "black";
  const style = `background: ${shade(colors.values, share)}; color: ${ink}`;
  return cell(layer.name, "median", medianFormats[i](value), style);
}

function labelCells(code, line) {
  if (!labels) return [];
  if (labels.means)
    return [cell(`${labels.name} (mean)`, "number", shown(labels.clusterMeans[code]))];
  const parts = lineMixes[line].slice(0, MOST_IN_MIX).map(([{ name, color }, count]) => {
    const share = count / clusters.rows[code];
    const style = `width: ${100 * share}%; background: ${color}`;
    return element("span", { style, title: `${name}: ${percent(share)}` });
  });
  const bar = parts.length ? element("div", { className: "mix" }, ...parts) : "";
  return [element("td", {}, bar), element("td", { className: "commonest" })];
}

function showTable(pickCluster, pickLayer) {
  const { listed, names } = clusters;
  const buttons = listed.map((code) =>
    element("button", {}, swatch(clusters.colors[code]), names[code]),
  );
  oneTabStop(buttons);
  const lines = listed.map((code, line) =>
    element(
      "tr",
      { onclick: () => pickCluster(code) },
      element("th", { scope: "row" }, buttons[line]),
      cell("rows", "number", grouped(clusters.rows[code])),
      cell("share", "number", percent(clusters.rows[code] / clusteredRows)),
      ...labelCells(code, line),
      ...listedLayers.map((layer, i) => medianCell(layer, i, line)),
    ),
  );
  const colourBy = (layer) =>
    element(
      "button",
      { title: "Colour the map by this", onclick: () => pickLayer(layer) },
      ...layer.name.split(/(?<=[_=/])/).flatMap((word) => [word, element("wbr", {})]),
    );
  const heading = (className, text, colSpan = 1) => element("th", { className, colSpan }, text);
  const head = element(
    "tr",
    {},
    heading("", "cluster"),
    heading("number", "rows"),
    heading("number", "share"),
    !labels
      ? ""
      : labels.means
        ? heading("number", `${labels.name} (mean)`)
        : heading("", labels.name, 2),
    ...oneTabStop(listedLayers.map(colourBy)).map((button) => heading("median", button)),
  );
  const notes = [
    `Medians in the data's units, shaded ${content.normalised ? "by column" : "as on the map"}.`,
    listedLayers.some(({ mix }) => mix) ? "A category shows its commonest value." : "",
    listed.length < names.length ? `The ${listed.length} largest clusters are listed.` : "",
    listedLayers.length < features.length ? "The features that vary most are listed." : "",
  ];
  const table = element("table", {}, element("thead", {}, head), element("tbody", {}, ...lines));
  $("clusters").replaceChildren(
    element("h2", {}, counted(names.length, "cluster")),
    note(notes.join(" ")),
    element("div", { id: "lines" }, table),
  );
}

// Mark the picked cluster. Beside each mix stands the picked label, or else the commonest.
function markTable() {
  const picked = currentLayer() === labelLayer ? state.label : null;
  $("lines").classList.toggle("coloured", currentLayer() === clusterLayer);
  $("lines")
    .querySelectorAll("tbody tr")
    .forEach((row, line) => {
      const [code, mix] = [clusters.listed[line], lineMixes[line]];
      row.classList.toggle("picked", code === state.cluster);
      row.querySelector("button").ariaPressed = code === state.cluster;
      if (!mix?.length) return;
      const label = picked ?? mix.reduce((most, next) => (next[1] > most[1] ? next : most))[0];
      const share = percent(countOf(label, mix) / clusters.rows[code]);
      row.querySelector(".commonest").textContent = `${label.name} (${share})`;
    });
}
