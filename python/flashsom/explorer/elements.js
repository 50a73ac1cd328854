// The page's content, and the elements that show it. Users' text is only ever a text node.

const $ = (id) => document.getElementById(id);
const content = JSON.parse($("content").textContent);
const { geometry, colors, features, clusters, labels, hits, nearest } = content;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const sum = (values) => values.reduce((total, value) => total + value, 0);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const shown = (value) => String(value ?? "–");
const grouped = (count) => count.toLocaleString("en");
const counted = (count, noun = "row") => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
const swatch = (color) => element("span", { className: "swatch", style: `background: ${color}` });
const note = (text) => element("p", { className: "note" }, text);
const action = (text, onclick) => element("button", { className: "action", onclick }, text);
const rgb = (color) => [1, 3, 5].map((i) => parseInt(color.slice(i, i + 2), 16));

// Only none is 0%, and only all is 100%.
function percent(share) {
  if (share > 0 && share < 0.001) return `${Number((100 * share).toPrecision(1))}%`;
  return share > 0.999 && share < 1 ? ">99.9%" : `${Number((100 * share).toFixed(1))}%`;
}

// Tab stops at one of these buttons, and the arrow keys lead to the others.
function oneTabStop(buttons) {
  buttons.forEach((button, i) => {
    button.tabIndex = i ? -1 : 0;
    button.onfocus = () => buttons.forEach((other) => (other.tabIndex = other === button ? 0 : -1));
    button.onkeydown = (event) => {
      const [back, on, last] = [i - 1, i + 1, buttons.length - 1];
      const to = {
        ArrowUp: back,
        ArrowLeft: back,
        ArrowDown: on,
        ArrowRight: on,
        Home: 0,
        End: last,
      };
      if (!(event.key in to)) return;
      event.preventDefault();
      buttons[to[event.key]]?.focus();
    };
  });
  return buttons;
}
