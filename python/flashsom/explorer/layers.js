// What the map can be coloured by, and what the reader has picked.
// A layer's `slices(unit)` gives the colours of a cell, each with its share; none leaves it grey.

// `pointed` and `chosen` are units, `cluster` is a code, and `label` a class of the layer.
const state = { pointed: null, chosen: null, cluster: null, label: null };

// `share(value)` runs from 0 to 1, evenly from each of the `steps` to the next.
function range(values, steps) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of steps ?? values) {
    if (value !== null) [low, high] = [Math.min(low, value), Math.max(high, value)];
  }
  steps ??= [low, high];
  function share(value) {
    if (!(high > low)) return 0.5;
    const above = steps.findIndex((step) => step >= value);
    if (above <= 0) return above ? 1 : 0;
    return (
      (above - (steps[above] - value) / (steps[above] - steps[above - 1])) / (steps.length - 1)
    );
  }
  return { low, high, share };
}

const shade = (ramp, share) => ramp[Math.round(share * (ramp.length - 1))];

function shadedLayer(name, values, ramp, meaning, { steps, write = shown } = {}) {
  const { low, high, share } = range(values, steps);
  const bar = { className: "ramp", style: `background: linear-gradient(to right, ${ramp})` };
  return {
    name,
    values,
    share,
    steps,
    slices: (unit) => (values[unit] === null ? [] : [[shade(ramp, share(values[unit])), 1]]),
    key: () => [
      low <= high ? element("span", {}, write(low), element("span", bar), write(high)) : "",
      note(`${name}: ${meaning}`),
    ],
  };
}

// `counts[unit]` is code, count, code, count. `mix(units)` gives their classes, commonest first.
function classLayer({ name, names, colors: palette, counts }) {
  const classes = names.map((name, code) => ({ name, color: palette[code] }));
  const unlabelled = { name: "no label", color: colors.unlabelled };
  const lacking = counts.map((own, unit) => hits[unit] - sum(own.filter((_, i) => i % 2)));
  function mix(units) {
    const totals = new Map();
    for (const unit of units) {
      for (let i = 0, own = counts[unit]; i < own.length; i += 2) {
        totals.set(own[i], (totals.get(own[i]) ?? 0) + own[i + 1]);
      }
    }
    const found = [...totals].sort((a, b) => b[1] - a[1]).map(([code, n]) => [classes[code], n]);
    const rest = sum(units.map((unit) => lacking[unit]));
    return rest ? [...found, [unlabelled, rest]] : found;
  }
  const slices = [];
  return {
    name,
    mix,
    classes: lacking.some(Boolean) ? [...classes, unlabelled] : classes,
    slices: (unit) =>
      (slices[unit] ??= mix([unit]).map(([{ color }, n]) => [color, n / hits[unit]])),
  };
}

const countOf = (label, mix) => mix.find(([other]) => other === label)?.[1] ?? 0;

// Where one class lies: its share of each unit's rows, from a tint of its colour to a dark shade.
function shareLayer(layer, label) {
  const counts = hits.map((_, unit) => countOf(label, layer.mix([unit])));
  const ramp = Array.from({ length: 101 }, (_, i) => {
    const [white, black] = [Math.max(0, 0.8 - i / 75), Math.max(0, (i - 60) / 130)];
    return `rgb(${rgb(label.color).map((c) => Math.round(c * (1 - white - black) + 255 * white))})`;
  });
  const shares = counts.map((count, unit) => (count ? count / hits[unit] : null));
  const meaning = `share of a unit's rows; ${counted(sum(counts))} in all, and grey has none`;
  const steps = [0, Math.max(0, range(shares).high)];
  return shadedLayer(label.name, shares, ramp, meaning, { steps, write: percent });
}

function measurementLayer({ name, means, measured }) {
  const layer = shadedLayer(name, means, colors.values, "mean of rows");
  const lacks = (unit) => hits[unit] > 0 && !measured[unit];
  const entry = element("span", {}, swatch(colors.unlabelled), "no label");
  return {
    ...layer,
    slices: (unit) => (lacks(unit) ? [[colors.unlabelled, 1]] : layer.slices(unit)),
    key: () => [...layer.key(), hits.some((_, unit) => lacks(unit)) ? entry : ""],
  };
}

// A category's profile is the level that a unit's weights stand for.
function featureLayer(feature) {
  const { name, weights, meaning, steps, typical, names, listed } = feature;
  if (weights) return { ...shadedLayer(name, weights, colors.values, meaning, { steps }), listed };
  return { ...classLayer(feature), values: typical.map((code) => names[code]), listed };
}

const clusterLayer = {
  name: "Clusters",
  classes: clusters.names.map((name, code) => ({ name, code, color: clusters.colors[code] })),
  slices: (unit) => (clusters.codes[unit] < 0 ? [] : [[clusters.colors[clusters.codes[unit]], 1]]),
};
const labelLayer = labels && (labels.means ? measurementLayer(labels) : classLayer(labels));
const mapLayers = [
  ...(labels ? [labelLayer] : []),
  shadedLayer("U-matrix", content.umatrix, colors.distances, "mean distance to neighbours"),
  shadedLayer(
    "Hits",
    hits.map((count) => count || null),
    colors.values,
    "rows; grey has none",
  ),
  clusterLayer,
];
const featureLayers = features.map(featureLayer);
const listedLayers = featureLayers.filter(({ listed }) => listed);
const layers = [...mapLayers, ...featureLayers];
const currentLayer = () => layers[$("layer").selectedIndex];

// The current layer, or where the picked class of it lies.
const drawnLayer = () =>
  state.label ? (state.label.layer ??= shareLayer(currentLayer(), state.label)) : currentLayer();

// Each cluster's units, the inmost first.
const clusterUnits = clusters.names.map(() => []);
for (const unit of clusters.inmost) clusterUnits[clusters.codes[unit]]?.push(unit);
const clusteredRows = sum(clusters.rows) || 1;
