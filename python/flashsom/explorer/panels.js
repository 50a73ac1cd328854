// The panel beside the map, about a unit or a cluster, and the list of a unit's nearest rows.

const unitName = (unit) => `Unit ${unit} (row ${Math.floor(unit / cols)}, column ${unit % cols})`;

// Weights of normalised rows are not in the medians' units, so those get a range of their own.
const medianShares = listedLayers.map(({ share }, i) =>
  share && content.normalised ? range(clusters.medians[i]).share : share,
);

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

function profileRow(name, share, value) {
  if (share) return barRow(name, share(value), value);
  const level = element("td", { colSpan: 2, className: "level" }, shown(value));
  return element("tr", {}, element("td", {}, name), level);
}

function mixParts(layer, units) {
  const mix = layer.mix(units);
  const total = sum(mix.map(([, count]) => count));
  const lines = mix.map(([{ name, color }, count]) => barRow(name, count / total, count, color));
  const id = layer === labelLayer ? "labels" : "levels";
  return [element("h3", {}, layer.name), element("table", { id }, ...lines)];
}

// The labels of these units' rows, and their levels of the category that colours the map.
function labelParts(units, mean) {
  const count = sum(units.map((unit) => hits[unit]));
  if (!count) return [];
  const mixed = [...new Set([labelLayer, currentLayer()])].filter((layer) => layer?.mix);
  const parts = mixed.flatMap((layer) => mixParts(layer, units));
  if (!labels?.means) return parts;
  const lacking = count - sum(units.map((unit) => labels.measured[unit]));
  const rest = lacking ? ` · ${counted(lacking)} with no label` : "";
  return [element("h3", {}, labels.name), element("p", {}, `mean ${shown(mean)}${rest}`), ...parts];
}

function unitParts(unit) {
  const facts = [
    counted(hits[unit]),
    `cluster ${shown(clusters.names[clusters.codes[unit]])}`,
    `U-matrix ${shown(content.umatrix[unit])}`,
  ];
  const listed = featureLayers.filter((layer) => layer.listed || layer === currentLayer());
  const lines = listed.map(({ name, values, share }) => profileRow(name, share, values[unit]));
  const toRows = action("Go to its nearest rows", () => $("nearest").scrollIntoView());
  return [
    element("h2", {}, unitName(unit)),
    element("p", { id: "facts" }, facts.join(" · ")),
    unit === state.chosen && hits[unit] ? toRows : "",
    ...labelParts([unit], labels?.means?.[unit]),
    element("h3", {}, content.normalised ? "Profile, with rows normalised" : "Profile"),
    element("table", { id: "profile" }, ...lines),
    note("A bar spans the feature's range on the map."),
    listed.length < features.length ? note("The features that vary most are listed.") : "",
  ];
}

function clusterParts(code) {
  const [units, count, line] = [
    clusterUnits[code],
    clusters.rows[code],
    clusters.listed.indexOf(code),
  ];
  const facts = [counted(count), percent(count / clusteredRows), counted(units.length, "unit")];
  const lines = listedLayers.map(({ name }, i) =>
    profileRow(name, medianShares[i], clusters.medians[i][line]),
  );
  const medians = [element("h3", {}, "Medians"), element("table", { id: "profile" }, ...lines)];
  return [
    element("h2", {}, `Cluster ${clusters.names[code]}`),
    element("p", { id: "facts" }, facts.join(" · ")),
    ...labelParts(units, labels?.clusterMeans?.[code]),
    ...(line < 0 ? [] : medians),
  ];
}

function panelParts() {
  const unit = state.pointed ?? state.chosen;
  if (unit !== null) return unitParts(unit);
  if (state.cluster !== null) return clusterParts(state.cluster);
  return [
    note("Point at a unit for its profile. Click it for its nearest rows."),
    note("Pick a cluster in the table, or an entry of the legend, to see where it lies."),
  ];
}

const showPanel = () => $("unit").replaceChildren(...panelParts());

function showNearest(unit) {
  const found = nearest.rows[unit];
  const kind = (i) => (found.some((row) => typeof row[i] === "number") ? "number" : "");
  const line = (tag, values) =>
    element("tr", {}, ...values.map((v, i) => element(tag, { className: kind(i) }, shown(v))));
  const lines = [line("th", nearest.columns), ...found.map((row) => line("td", row))];
  const heading = `${unitName(unit)}: nearest ${found.length} of ${counted(hits[unit])}`;
  $("nearest").replaceChildren(
    element("h2", {}, found.length ? heading : `${unitName(unit)} wins no row`),
    found.length
      ? element("table", { style: `--columns: ${nearest.columns.length}` }, ...lines)
      : "",
  );
}
